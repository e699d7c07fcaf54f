"""Stores this release's database, with runs paused in every way: `python -m tests.releases.record`.

A release's folder is never changed once it is out. It has its own copy of the config and the tools,
since a card holds the fingerprint of its tool.
"""

import asyncio
import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from pathlib import Path

from sayso_handlers.standins.model import ApiError, call, text
from sayso_handlers.standins.slack import HttpStatus
from tests.support.process import eventually
from tests.support.team import BEN, DEV, OPS, Team, done

HERE = Path(__file__).parent
CONFIG = """\
[tools]
python = ["ops_tools.py", "skill_tools.py"]

[defaults]
tools = { "*" = "auto", note = "allow", restart = "allow", create_schedule = "allow" }

[channels.C0DEV]
approvers = ["U0BEN", "U0CY"]
quorum = 2
"""


async def pause_in_every_way(team):
    threads = {}

    async def begin(name, *script, **options):
        await team.idle()
        team.model.script(*script)
        threads[name] = await team.ask(f"case ({name})", **options)
        return threads[name]

    await (await begin("question", call("ask_user", question="Which?"))).says("Which?")

    form = call("ask_user", question="Details?", fields=[{"name": "Tea", "type": "text"}])
    await (await begin("form", form)).offers("Answer")

    await (await begin("card", call("deploy", service="card"))).card()

    thread = await begin("signed", call("deploy", service="signed"), channel=DEV)
    await thread.click(await thread.card(), "Approve", user=BEN)

    thread = await begin("held", call("deploy", service="held"), call("ask_user", question="Now?"))
    await thread.card()
    await thread.mention("wait a moment")
    await thread.says("Now?")

    await (await begin("input", call("restart"))).offers("web")

    thread = await begin("confirmation", call("restart"))
    await thread.click(await thread.offers("db"), "db")
    await thread.card()

    await (
        await begin("skill", call("release", service="skill"), text('{"answer": "calm"}'))
    ).card()

    await (await begin("continue", text("Hm."), text("Well."), text("So."))).offers("Continue")

    thread = await begin("expired", call("deploy", service="expired"))
    card = await thread.card()
    latest = "(SELECT max(opened_at) FROM waits)"
    team.execute(f"UPDATE waits SET due_at = opened_at WHERE opened_at = {latest}")
    await thread.click(card, "Approve")
    await thread.offers("Ask again")

    soon = (datetime.now(UTC) + timedelta(minutes=5)).isoformat()
    schedule = call("create_schedule", prompt="case (schedule)", at=soon)
    await (await begin("scheduling", schedule, done("Scheduled."))).says("Scheduled.")

    # From here on a lane stays busy, so the bot is never idle again.
    await begin("retry", ApiError(429, "rate_limit_error", retry_after=60))
    await eventually(lambda: team.query("SELECT 1 FROM runs WHERE retry_at IS NOT NULL"))

    team.hold("note")
    team.model.script(call("note", text="started"))
    threads["started"] = await team.ask("case (started)")
    await team.started("note", times=2)

    team.slack.fail(
        "chat.postMessage", HttpStatus(503), times=None, when=lambda sent: "unsent" in str(sent)
    )
    team.model.script(done("Finished unsent."))
    threads["unsent"] = await team.ask("case (unsent)")
    await eventually(lambda: team.query("SELECT 1 FROM outbox WHERE failures > 0"))
    return {name: [thread.channel, thread.ts] for name, thread in threads.items()}


async def record(folder, release):
    async with Team(folder) as team:
        shutil.copy(HERE.parent / "support/skill_tools.py", folder)
        (folder / "sayso.toml").write_text(CONFIG)
        await team.start()
        threads = await pause_in_every_way(team)
        await team.bot.kill()
        team.assert_well_behaved()
        messages = {channel: team.slack.channels[channel].messages for channel in (OPS, DEV)}
    slack = {"at": datetime.now(UTC).isoformat(), "threads": threads, "messages": messages}
    with closing(sqlite3.connect(folder / "sayso.db")) as database:
        dump = "\n".join(database.iterdump())
    assert str(folder) not in dump
    release.mkdir(exist_ok=True)
    (release / "database.sql").write_text(f"{dump}\n")
    (release / "slack.json").write_text(f"{json.dumps(slack)}\n")
    for name in ("sayso.toml", "ops_tools.py", "skill_tools.py"):
        shutil.copy(folder / name, release)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(record(Path(scratch), HERE / version("sayso")))
