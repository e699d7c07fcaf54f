"""Every stored release's database opens, and each of its paused runs goes on."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.releases.issuer import LastingAccounts
from tests.releases.pausing import Cases, furnish
from tests.releases.resuming import resume_every_case
from tests.support.team import ADMIN, ANA, BEN, CY, DEE, Team

FOLDERS = sorted(dump.parent for dump in Path(__file__).parent.glob("*/database.sql"))
QUICK = "0.1.0-7014fe4"  # It takes every migration since, and has half of the later ones' cases.
RELEASES = [
    pytest.param(each, id=each.name, marks=() if each.name == QUICK else pytest.mark.slow)
    for each in FOLDERS
]
DOWNTIME = timedelta(minutes=10)
TIME = re.compile(r"'(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{6})'")


def restore(release, team):
    """As if the process had been killed ten minutes ago. Sealed entries keep their times."""
    slack = json.loads((release / "slack.json").read_text())
    shift = datetime.now(UTC) - DOWNTIME - datetime.fromisoformat(slack["at"])

    def later(match):
        return f"'{datetime.fromisoformat(match[1]) + shift:%Y-%m-%d %H:%M:%S.%f}'"

    lines = (release / "database.sql").read_text().split("\n")
    lines = [line if 'INTO "events"' in line else TIME.sub(later, line) for line in lines]
    with closing(sqlite3.connect(team.folder / "sayso.db")) as database:
        database.executescript("\n".join(lines))
    for file in [release / "sayso.toml", *release.glob("*.py")]:
        shutil.copy(file, team.folder)
    furnish(team)
    team.slack.rate_limits = False  # At a post a second, most of the test would be spent waiting.
    if (manifest := release / "manifest.json").exists():
        team.slack.install(json.loads(manifest.read_text()))
    for user in (ANA, BEN, CY, DEE, ADMIN):
        team.slack.dm(user)  # It exists once it has been asked for.
    for channel, messages in slack.pop("messages").items():
        team.slack.channels[channel].messages.update(messages)
    return Cases(team, slack.pop("threads"), slack)


@pytest.mark.databases
@pytest.mark.parametrize("release", RELEASES)
async def test_every_pause_resumes(release, tmp_path, database_kind, database_url):
    async with Team(tmp_path, database_url) as team:
        cases = restore(release, team)
        async with LastingAccounts(team) as accounts:
            if database_kind == "postgres":
                team.variables["SAYSO_DATABASE_URL"] = "sqlite:///sayso.db"
                code, output = await team.command("db", "copy", database_url)
                assert code == 0, output
                del team.variables["SAYSO_DATABASE_URL"]
            await resume_every_case(cases, accounts)


def test_this_version_is_recorded():
    assert version("sayso") in [folder.name for folder in FOLDERS], "run `make recording`"
