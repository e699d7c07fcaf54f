"""Stores this release's database, with work paused in every way: `make recording`.

The folder is named after the installed version, and is never changed once that is out. It has its
own copy of the config and the tools, since a card holds the fingerprint of its tool.
"""

import argparse
import asyncio
import json
import re
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from sayso_handlers.slack.client.manifest import build_manifest
from tests.releases.issuer import LastingAccounts
from tests.releases.pausing import HERE, configure, furnish, pause_in_every_way
from tests.support.team import Team


async def record(folder, release):
    async with Team(folder) as team, LastingAccounts(team) as accounts:
        furnish(team)
        configure(team, accounts)
        await team.start()
        cases = await pause_in_every_way(team, accounts)
        await team.bot.kill()
        team.assert_well_behaved()
    slack = cases.notes | {
        "at": datetime.now(UTC).isoformat(),
        "threads": {name: [thread.channel, thread.ts] for name, thread in cases.threads.items()},
        "messages": {channel.id: channel.messages for channel in team.slack.channels.values()},
    }
    with closing(sqlite3.connect(folder / "sayso.db")) as database:
        dump = "\n".join(database.iterdump())
    everything = dump + json.dumps(slack)
    for path in (folder, HERE.parents[1], sys.base_prefix):
        assert not (found := re.findall(f".{{80}}{re.escape(str(path))}", everything)), found
    release.mkdir(exist_ok=True)
    (release / "database.sql").write_text(f"{dump}\n")
    (release / "slack.json").write_text(f"{json.dumps(slack)}\n")
    (release / "manifest.json").write_text(f"{json.dumps(build_manifest(), indent=2)}\n")
    for file in [folder / "sayso.toml", *folder.glob("*.py")]:
        shutil.copy(file, release)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--again", action="store_true", help="For a version that is not out yet.")
    release = HERE / version("sayso")
    if not parser.parse_args().again and release.exists():
        sys.exit(f"{release.name} is already recorded. If it is not out yet, add ARGS=--again.")
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(record(Path(scratch), release))
    print(f"Recorded {release}")


if __name__ == "__main__":
    main()
