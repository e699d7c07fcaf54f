"""Stores this release's database, with runs paused in every way: `python -m tests.releases.record`.

The folder is named after the installed version, or by the first argument.
A release's folder is never changed once it is out. It has its own copy of the config and the tools,
since a card holds the fingerprint of its tool.
"""

import asyncio
import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from pathlib import Path

from sayso_handlers.standins.model import ApiError, ScriptedReply, call, text
from sayso_handlers.standins.slack import Hang, HttpStatus
from tests.support.process import eventually
from tests.support.team import BEN, DEE, DEV, ELI, Team, done

HERE = Path(__file__).parent
CONFIG = """\
[tools]
python = ["ops_tools.py", "skill_tools.py"]

[defaults]
tools = { "*" = "auto", note = "allow", restart = "allow", create_schedule = "allow" }

[channels.C0DEV]
approvers = ["U0BEN", "U0CY"]
quorum = 2

[channels.C0LEGAL]
approvers = ["U0DEE"]
notify = "dm"

[channels.C0THRIFT]
budget = { run_usd = 0.0001 }
"""
LEGAL, THRIFT = "C0LEGAL", "C0THRIFT"


def add_channels(slack):
    slack.add_channel(LEGAL, "legal")
    slack.add_channel(THRIFT, "thrift")


async def pause_in_every_way(team):
    """Returns each case's thread, and the messages that a client may still show as they were."""
    threads, stale = {}, {}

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

    # The edit counts as Ben's signature, so the second revision lacks only Cy's.
    thread = await begin("edited", call("deploy", service="draft"), channel=DEV)
    first = stale["edited"] = deepcopy(await thread.card())
    await thread.click(first, "Edit", user=BEN)
    await team.slack.until(lambda: team.slack.modal(BEN))
    assert await team.slack.submit(BEN, {"service": "edited"}) == {}
    await thread.settled(first)
    await thread.says(f"So far approved by <@{BEN}>")

    pair = ScriptedReply(call("deploy", service="left"), call("deploy", service="right"))
    await (await begin("pair", pair)).offers("Approve all")

    choice = call("ask_user", question="Colour?", options=["Red", "Green", "Blue"])
    await (await begin("choice", choice)).offers("Green")

    ticks = call("ask_user", question="Colours?", options=["Red", "Green", "Blue"], multiple=True)
    await (await begin("ticks", ticks)).offers("Submit")

    await (await begin("copied", call("deploy", service="copied"), channel=LEGAL)).card()
    await team.slack.until(lambda: team.slack.messages(team.slack.dm(DEE)))

    thread = await begin("budget", call("read_orders", rows=1), channel=THRIFT)
    await thread.offers("Continue")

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

    # A message is read once its sender has been looked up, and Eli never is.
    team.slack.fail("users.info", Hang(), times=None, when=lambda sent: sent["user"] == ELI)
    threads["unread"] = await team.ask("case (unread)", user=ELI)
    await team.slack.acked()
    assert team.query("SELECT count(*) FROM inbox WHERE state = 'unread'") == [(1,)]
    return {name: [thread.channel, thread.ts] for name, thread in threads.items()}, stale


async def record(folder, release):
    async with Team(folder) as team:
        shutil.copy(HERE.parent / "support/skill_tools.py", folder)
        (folder / "sayso.toml").write_text(CONFIG)
        add_channels(team.slack)
        await team.start()
        threads, stale = await pause_in_every_way(team)
        await team.bot.kill()
        team.assert_well_behaved()
        messages = {channel.id: channel.messages for channel in team.slack.channels.values()}
    slack = {"at": datetime.now(UTC).isoformat(), "threads": threads, "messages": messages}
    slack["stale"] = stale
    with closing(sqlite3.connect(folder / "sayso.db")) as database:
        dump = "\n".join(database.iterdump())
    for path in (folder, HERE.parents[1], sys.base_prefix):
        assert str(path) not in dump + json.dumps(slack)
    release.mkdir()
    (release / "database.sql").write_text(f"{dump}\n")
    (release / "slack.json").write_text(f"{json.dumps(slack)}\n")
    for name in ("sayso.toml", "ops_tools.py", "skill_tools.py"):
        shutil.copy(folder / name, release)


if __name__ == "__main__":
    release = HERE / (sys.argv[1] if sys.argv[1:] else version("sayso"))
    if release.exists():
        sys.exit(f"{release.name} is already recorded. Give another name.")
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(record(Path(scratch), release))
