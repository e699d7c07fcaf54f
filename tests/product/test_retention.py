"""Retention by age, and `sayso purge`."""

import base64
import json
import signal

import pytest

from sayso_handlers.standins.model import call, text
from sayso_handlers.standins.slack import DropRequest, HttpStatus
from tests.support.process import eventually
from tests.support.team import ANA, BEN, OPS, Thread, done

WORD = "xylophone"
LONG_AGO = "'2001-01-01 00:00:00.000000'"
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
TABLES = ("inbox", "outbox", "transcript", "calls", "revisions", "runs", "threads", "waits")


def holding(team, word=WORD):
    tables = (*TABLES, "stored_results", "chunks", "events")
    return {name for name in tables if word in str(team.query(f"SELECT * FROM {name}"))}


def on_disk(team):
    return any(WORD.encode() in file.read_bytes() for file in team.folder.glob("sayso.db*"))


def grow_old(team):
    for table, column in [("threads", "active_at"), ("inbox", "sent_at"), ("outbox", "not_before")]:
        team.execute(f"UPDATE {table} SET {column} = {LONG_AGO}")


def link(thread):
    return f"https://example.slack.com/archives/{thread.channel}/p{thread.ts.replace('.', '')}"


async def verified(team):
    code, output = await team.command("audit", "verify", "--json")
    assert code == 0, output
    return json.loads(output)


async def converse(team):
    """It leaves the word in every kind of record, and a Continue button open."""
    question = call("ask_user", question=f"Which {WORD}?", options=[f"Red {WORD}", "Blue"])
    team.model.script(call("deploy", service=WORD), question, *[text(WORD)] * 3)
    words, data = f"{team.at_bot} tune the {WORD}", f"name,size\n{WORD},1\n".encode()
    thread = Thread(team, OPS, await team.slack.upload(ANA, OPS, "a.csv", data, text=words))
    await thread.click(card := await thread.card(), "Approve")
    await thread.click(await thread.offers("Blue"), f"Red {WORD}")
    ending = await thread.offers("Continue")
    await team.idle()
    return thread, card, ending


async def assert_still_works(team, thread, card, ending):
    asked = len(team.model.requests)
    await team.slack.redeliver(OPS, thread.ts)
    await thread.click(card, "Approve")
    await team.hint(ANA, "already approved")
    await thread.click(card, "Edit")
    await thread.click(ending, "Continue")
    await team.hint(ANA, "withdrawn")
    await team.idle()
    assert (len(team.model.requests), len(team.effects())) == (asked, 1)
    team.model.script(done("Hello again."))
    await thread.reply("are you there?")
    await thread.says("Hello again.")
    assert "erased" in team.model.requests[-1].text and WORD not in team.model.requests[-1].text


@pytest.mark.databases
@pytest.mark.quick
async def test_a_purged_thread_keeps_no_words_and_still_works(team):
    thread, *buttons = await converse(team)
    assert holding(team) >= {"inbox", "outbox", "transcript", "calls", "runs", "chunks", "events"}
    usage, head = team.query("SELECT * FROM usage"), (await verified(team))["head"]

    code, output = await team.command("purge", "--thread", link(thread))
    assert code == 1 and "for good?" in output and holding(team)
    code, output = await team.command("purge", "--thread", link(thread), "--yes")
    assert code == 0 and "files (1)" in output and "Not removed" in output
    assert not holding(team) and not on_disk(team)
    assert team.query("SELECT * FROM usage") == usage
    assert team.query("SELECT kind FROM events") == [("purged",)]
    assert (await team.command("audit", "verify", "--head", head))[0] == 0
    await assert_still_works(team, thread, *buttons)


async def test_a_post_that_was_in_doubt_does_not_hold_a_purge_up(team):
    unsent = "SELECT id FROM outbox WHERE lane IS NOT NULL"
    team.slack.fail("chat.postMessage", DropRequest())
    team.model.script(done(WORD))
    thread = await team.ask()
    await thread.says(WORD)
    await team.idle()
    assert team.query(unsent)  # Its second look.
    code, output = await team.command("purge", "--thread", link(thread), "--yes")
    assert code == 0, output
    assert not holding(team) and not team.query(unsent)


async def test_purging_a_person_leaves_busy_threads_and_other_peoples(team):
    team.model.script(done("One."), done("Two."), call("deploy", service="api"), done())
    await (await team.dm(WORD)).says("One.")
    await (await team.ask("marimba", user=BEN)).says("Two.")
    waiting = await team.ask("ukulele")
    card = await waiting.card()
    await team.idle()
    code, output = await team.command("purge", "--person", ANA, "--yes")
    assert code == 1 and "threads (1)" in output and "unfinished run" in output
    assert not holding(team) and holding(team, "marimba") and holding(team, "ukulele")
    await waiting.click(card, "Approve")
    await waiting.says("All done.")
    for wrong in ([], ["--thread", "nonesuch"], ["--person", "ana"]):
        code, output = await team.command("purge", "--yes", *wrong)
        assert code == 1 and output.startswith("sayso: ")


@pytest.mark.databases
async def test_old_threads_and_entries_go_but_not_those_in_use(team, database_kind):
    thread, *buttons = await converse(team)
    yearly = call("create_schedule", prompt="Tidy up", cron="0 0 1 1 *")
    team.model.script(yearly, done("Scheduled."), done("Held up."))
    waiting = await team.ask("ukulele")
    card = await waiting.card()
    await team.idle()
    team.slack.fail(
        "chat.postMessage", HttpStatus(503), times=None, when=lambda s: "Held" in str(s)
    )
    await waiting.click(card, "Approve")
    await waiting.says("Scheduled.")
    await team.ask("marimba")
    await eventually(lambda: team.query("SELECT 1 FROM outbox WHERE failures > 0"))
    team.model.script(call("ask_user", question="Sure?"))
    await (await team.ask("bassoon")).says("Sure?")
    team.bot.signal(signal.SIGTERM)
    await team.bot.ended()
    grow_old(team)

    team.configure('[retention]\ntranscripts = "30d"\naudit = "500ms"\n')
    await team.start()
    if database_kind == "postgres":
        await team.add_replica()
    await eventually(lambda: not (holding(team) or holding(team, "ukulele") or on_disk(team)))
    assert holding(team, "marimba") & holding(team, "bassoon") >= {"transcript", "events"}
    assert team.query("SELECT prompt FROM schedules WHERE ended_at IS NULL") == [("Tidy up",)]
    assert (await verified(team))["purged"] > 0
    team.slack.clear_faults()
    await assert_still_works(team, thread, *buttons)


async def test_old_files_go_and_the_conversation_goes_on(team):
    team.model.script(done("Seen."), done("Gone."))
    ts = await team.slack.upload(ANA, OPS, "a.png", PIXEL, text=f"{team.at_bot} {WORD}")
    thread = Thread(team, OPS, ts)
    await thread.says("Seen.")
    await team.idle()
    assert team.query("SELECT 1 FROM chunks")
    grow_old(team)
    team.configure('[retention]\nfiles = "30d"\n')
    await team.restart()
    await eventually(lambda: not team.query("SELECT 1 FROM chunks"))
    await thread.reply("and now?")
    await thread.says("Gone.")
    assert all(words in team.model.requests[1].text for words in (WORD, "no longer shown"))
