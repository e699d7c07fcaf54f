"""A result that goes to the starter alone."""

import json
import shutil
import signal
from pathlib import Path

import pytest

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import Error, HttpStatus, text_of
from tests.support.process import eventually
from tests.support.team import ANA, BEN, DEV, OPS, Thread, data_in, done

PASSWORD, TELLTALE = "Tr0ub4dor&<b>@here", "Tr0ub4dor"
RESET = call("reset_password")


async def begin(office, *steps, config=""):
    shutil.copy(Path(__file__).parents[1] / "support/private_tools.py", office.folder)
    tools = '[tools]\npython = ["ops_tools.py", "private_tools.py"]\n'
    modes = '[defaults]\ntools = { "*" = "allow" }\n'
    (office.folder / "sayso.toml").write_text(tools + modes + config)
    office.variables |= {"SAYSO_LOG_LEVEL": "debug", "SAYSO_LOG_CONTENT": "true"}
    office.model.script(*steps)
    office.model.respond = lambda request: done()
    await office.start()


def copies(team):
    """Each message that holds it, with its channel."""
    channels = team.slack.channels.values()
    return [(c, m) for c in channels for m in c.messages.values() if TELLTALE in json.dumps(m)]


async def assert_nowhere_else(team):
    await team.idle()
    asked = json.dumps([each.messages for each in team.model.requests])
    audit = (await team.command("audit", "list", "--json"))[1]
    stored = str(team.query("SELECT CAST(notice AS TEXT) FROM outbox"))
    assert TELLTALE not in asked + audit + stored + team.log

    def is_on_disk():
        return any(TELLTALE.encode() in file.read_bytes() for file in team.folder.glob("sayso.db*"))

    await eventually(lambda: not is_on_disk())


@pytest.mark.quick
@pytest.mark.databases
async def test_it_reaches_the_starter_once_through_a_kill_and_is_then_erased(office):
    await begin(office, call("ask_user", question="Sure?"), RESET)
    thread = await office.ask()
    await thread.reply("!debug on")
    await thread.says("Sure?")
    is_dm = lambda args: args["channel"] != OPS  # noqa: E731
    office.slack.fail("chat.postMessage", HttpStatus(503), times=None, when=is_dm)
    await thread.mention("yes", user=BEN)
    await thread.says("All done.")
    await office.bot.kill()
    office.slack.clear_faults()
    await office.restart()
    await office.slack.until(lambda: copies(office), 40)
    await assert_nowhere_else(office)
    [(channel, message)] = copies(office)
    assert (
        channel.user == ANA
        and message["blocks"][1]["elements"][0]["elements"][0]["text"] == PASSWORD
    )
    assert data_in(office.model.requests[-1].results[0]) == "It is reset."


async def test_the_model_cannot_read_it_back_from_the_dm(office):
    await begin(office, RESET, done(), call("read_channel"))
    await (await office.ask()).says("All done.")
    [(channel, message)] = await office.slack.until(lambda: copies(office))
    under = Thread(office, channel.id, message["ts"])
    await under.reply("what does this say?")
    await under.says("All done.")
    assert "For you alone" in office.model.requests[-1].results[0].text
    await assert_nowhere_else(office)


@pytest.mark.parametrize("step", [call("issue_key", how="later"), call("onboard")])
async def test_a_job_and_a_step_can_have_one(office, step):
    await begin(office, step)
    await (await office.ask()).says("All done.")
    await assert_nowhere_else(office)
    assert len(copies(office)) == 1 and not office.model.requests[-1].results[0].is_error


@pytest.mark.parametrize(("how", "words"), [("nested", "Private(…)"), ("long", "thrown away")])
async def test_one_that_cannot_be_sent_as_it_is_shows_nowhere(office, how, words):
    await begin(office, call("issue_key", how=how))
    await (await office.ask()).says("All done.")
    await assert_nowhere_else(office)
    assert words in office.model.requests[-1].results[0].text and not copies(office)


async def test_the_thread_is_told_if_it_cannot_be_delivered(office):
    await begin(office, RESET)
    office.slack.fail("conversations.open", Error("user_disabled"), times=None)
    thread = await office.ask()
    assert f"<@{ANA}>" in text_of(await thread.says("have erased it"))
    await assert_nowhere_else(office)


async def test_with_no_starter_it_fails_and_if_its_type_says_so_never_runs(office):
    await office.slack.app_say("Pager", DEV, "hello")
    app = office.slack.messages(DEV)[0]["bot_id"]
    config = (
        f'approvers = ["{BEN}"]\n[[channels.{OPS}.triggers]]\napp = "{app}"\ninstructions = "Go."'
    )
    await begin(office, RESET, call("issue_key", how="now"), config=config)
    thread = Thread(office, OPS, await office.slack.app_say("Pager", OPS, "FIRING"))
    await thread.click(await thread.card(), "Approve", user=BEN)
    await thread.says("has no person to go to")
    assert "no person started this run" in text_of(await thread.says("All done."))
    await assert_nowhere_else(office)
    assert [each["tool"] for each in office.effects()] == ["issue_key"] and not copies(office)


async def test_an_undo_can_have_one(office):
    await begin(office, call("rotate"))
    thread = await office.ask()
    await thread.click(await thread.offers("Undo"), "Undo")
    await thread.says("Undone")
    await assert_nowhere_else(office)
    assert len(copies(office)) == 1


@pytest.mark.databases("postgres")
async def test_one_that_a_frozen_replica_reports_late_still_goes_out(office):
    await begin(office, RESET, config='[limits]\nlease = "2s"\n')
    release, first = office.hold("reset_password"), office.bot
    thread = await office.ask()
    await office.started("reset_password")
    first.signal(signal.SIGSTOP)
    await office.add_replica()
    await thread.says("Not confirmed")
    release()
    first.signal(signal.SIGCONT)
    await thread.says("it did take effect")
    await assert_nowhere_else(office)
    assert [channel.user for channel, _ in copies(office)] == [ANA]
