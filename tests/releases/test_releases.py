"""Every stored release's database opens, and each of its paused runs goes on."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import text_of
from tests.releases.record import add_channels
from tests.support.process import eventually
from tests.support.team import ADMIN, ANA, BEN, CY, DEE, OPS, Team, Thread, done, live_buttons

FOLDERS = [dump.parent for dump in Path(__file__).parent.glob("*/database.sql")]
DOWNTIME = timedelta(minutes=10)
TIME = re.compile(r"'(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{6})'")
HELD_CARD_IS_BACK = (
    "SELECT 1 FROM waits JOIN calls ON calls.id = call_id"
    " WHERE waits.state = 'open' AND line LIKE '%held%' AND calls.state != 'held'"
)


def recorded_at(release):
    return json.loads((release / "slack.json").read_text())["at"]


*OLDER, NEWEST = sorted(FOLDERS, key=recorded_at)
RELEASES = [*(pytest.param(release, marks=pytest.mark.slow) for release in OLDER), NEWEST]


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
    add_channels(team.slack)
    for user in (DEE, ADMIN):
        team.slack.dm(user)  # It exists once it has been asked for.
    for channel, messages in slack["messages"].items():
        team.slack.channels[channel].messages.update(messages)
    threads = {name: Thread(team, *place) for name, place in slack["threads"].items()}
    return threads, slack.get("stale")


def respond(request):
    case = re.search(r"case \((\w+)\)", request.text)[1]
    news = " ".join(result.text for result in request.results)
    if case == "held" and "deployed" not in news:
        return call("deploy", service="held")
    return done(f"Finished {case}. {news}")


async def press(thread, label, user=ANA):
    await thread.click(await thread.offers(label), label, user=user)


async def resume_the_later_cases(team, threads, stale):
    """Those that 0.1.0 was recorded without. Returns what each summary is to say."""
    await threads["edited"].click(stale["edited"], "Edit", user=BEN)
    await team.hint(BEN, "That card was edited")
    assert team.slack.modal(BEN) is None
    await press(threads["edited"], "Approve", user=CY)

    await press(threads["pair"], "Approve all")
    await press(threads["choice"], "Green")

    question = await threads["ticks"].offers("Submit")
    ticks, submit = (each["block_id"] for each in question["blocks"] if each["type"] == "actions")
    assert await team.slack.act(ANA, question, submit, "submit_ticks", state={ticks: ["0", "2"]})

    card = await threads["copied"].card()
    [copy] = team.slack.messages(team.slack.dm(DEE))
    assert await team.slack.click(DEE, copy, "Approve")
    assert "Approved" in await threads["copied"].settled(card)
    await team.slack.until(
        lambda: not any(map(live_buttons, team.slack.messages(team.slack.dm(DEE))))
    )

    await press(threads["budget"], "Continue", user=ADMIN)
    return {
        "edited": "deployed edited",
        "pair": "deployed right",
        "choice": "> Green",
        "ticks": "> Red\n> Blue",
        "copied": "deployed copied",
        "budget": "",
        "unread": "",
    }


@pytest.mark.databases
@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
async def test_every_pause_resumes(release, tmp_path, database_kind, database_url):
    async with Team(tmp_path, database_url) as team:
        threads, stale = restore(release, team)
        if database_kind == "postgres":
            team.variables["SAYSO_DATABASE_URL"] = "sqlite:///sayso.db"
            code, output = await team.command("db", "copy", database_url)
            assert code == 0, output
            team.variables.clear()
        team.model.respond = respond
        await team.start()

        await threads["question"].reply("the blue one")
        await press(threads["form"], "Answer")
        modal = await team.slack.until(lambda: team.slack.modal(ANA))
        [field] = [block["block_id"] for block in modal["blocks"] if block["type"] == "input"]
        assert await team.slack.submit(ANA, {field: "oolong"}) == {}
        await press(threads["card"], "Approve")
        await press(threads["signed"], "Approve", user=CY)
        held = await threads["held"].card()
        await threads["held"].reply("yes, now")
        await press(threads["input"], "web")
        await press(threads["confirmation"], "Approve")
        await press(threads["skill"], "Approve")
        await press(threads["continue"], "Continue")
        await press(threads["expired"], "Ask again")
        await press(threads["expired"], "Approve")
        await eventually(lambda: team.query(HELD_CARD_IS_BACK))
        await threads["held"].click(held, "Approve")

        results = {"question": "the blue one", "form": "oolong", "started": "Outcome unknown"}
        results |= dict.fromkeys(["card", "signed", "held", "skill", "expired"], "deployed")
        results |= dict.fromkeys(["input", "confirmation"], "restarted")
        results |= dict.fromkeys(["continue", "retry", "unsent"], "")
        acted_on = ["card", "db", "expired", "held", "signed", "skill", "web"]
        if release.name != "0.1.0":
            results |= await resume_the_later_cases(team, threads, stale)
            acted_on += ["copied", "edited", "left", "right"]
        for case, result in results.items():
            assert result in text_of(await threads[case].says(f"Finished {case}."))
        await team.slack.until(lambda: "Finished schedule." in str(team.slack.messages(OPS)))
        assert all(len(threads[case].saying(f"Finished {case}.")) == 1 for case in results)
        effects = sorted(each.get("service") or each.get("host", "") for each in team.effects())
        assert effects == sorted(acted_on)
        assert team.query("SELECT id FROM runs WHERE ended_at IS NULL") == []
        code, output = await team.command("audit", "calls", "--json")
        on_record = team.query("SELECT id FROM calls WHERE risk IS NOT NULL")
        assert sorted((row["call_id"],) for row in json.loads(output)) == sorted(on_record)
        code, output = await team.command("audit", "verify")
        assert code == 0, output
        team.assert_well_behaved()
