"""Turns, calls and stops."""

import asyncio
import signal
from itertools import pairwise

import pytest

from sayso_handlers.standins.model import ScriptedReply, call, raw_call, text
from sayso_handlers.standins.slack import Hang, text_of
from tests.support.process import eventually
from tests.support.team import ADMIN, ANA, BEN, CY, data_in, done


def needs_ten_turns(team):
    team.model.script(*(call("read_item", name=str(turn)) for turn in range(9)), done("Got it."))


@pytest.mark.quick
async def test_five_turns_are_too_few_until_someone_continues(office):
    office.configure("[agent]\nmax_turns = 5\n")
    needs_ten_turns(office)
    await office.start()
    thread = await office.ask()
    ending = await thread.offers("Continue")
    assert "didn't finish" in text_of(ending)
    assert "Read item (name: 2); and 2 more" in text_of(ending)
    [run] = await office.runs()
    assert (run["stop_reason"], run["turns"], run["answer"]) == ("turn_cap", 5, None)
    assert len(office.model.requests) == 5

    await thread.click(ending, "Continue", user=BEN)
    await office.hint(BEN, "Only the people")
    await thread.click(ending, "Continue", user=ADMIN)
    await thread.click(ending, "Continue")
    await thread.says("Got it.")
    assert f"Continued by <@{ADMIN}>" in await thread.settled(ending)
    assert [run["starter"] for run in await office.runs()] == [ANA, ANA]


async def test_twelve_turns_are_enough(office):
    office.configure("[agent]\nmax_turns = 12\n")
    needs_ten_turns(office)
    await office.start()
    await (await office.ask()).says("Got it.")
    [run] = await office.runs()
    assert (run["stop_reason"], run["turns"], run["answer"]) == ("done", 10, "Got it.")
    bodies = [request.body for request in office.model.requests]
    for earlier, later in pairwise(bodies):
        assert later | {"messages": later["messages"][: len(earlier["messages"])]} == earlier


async def test_a_persons_input_renews_the_turn_cap(office):
    office.configure("[agent]\nmax_turns = 2\n")
    read = call("read_item", name="a")
    office.model.script(read, call("ask_user", question="Go on?"), read, done())
    await office.start()
    thread = await office.ask()
    await thread.says("Go on?")
    await thread.reply("yes")
    await thread.says("All done.")
    assert len(office.model.requests) == 4


async def test_three_turns_of_text_are_no_progress(team):
    team.model.script(text("Hmm."), text("Perhaps."), text("It might be 42."))
    thread = await team.ask()
    await thread.offers("Continue")
    assert "Nobody has seen" in team.model.requests[1].new_text
    assert "Unfinished" in text_of(await thread.says("It might be 42."))
    assert not thread.saying("Hmm.")
    assert (await team.runs())[0]["stop_reason"] == "no_progress"


async def test_done_beside_an_action_is_refused(team):
    team.model.script(
        ScriptedReply(call("note", text="x"), done("Too early.")),
        ScriptedReply(done(), call("tell", text="A finding.")),
    )
    thread = await team.ask()
    await thread.says("All done.")
    assert not thread.saying("Too early.")
    assert [result.is_error for result in team.model.requests[1].results] == [False, True]
    assert text_of(thread.posts[-2]) == "A finding."


async def test_neighbouring_reads_run_together_and_writes_wait_for_them(team):
    reads = [call("read_item", name=name) for name in "abc"]
    team.model.script(ScriptedReply(*reads[:2], call("note", text="x"), reads[2]), done())
    release = team.hold("read_item")
    thread = await team.ask()
    await team.started("read_item", times=2)
    assert len(team.effects()) == 2
    release()
    await thread.says("All done.")
    assert [effect.get("name") for effect in team.effects()][2:] == [None, "c"]


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (call("launch_rocket"), "no tool named"),
        (call("deploy", service=["a"]), "service"),
        (call("deploy", service="a", force=True), "force"),
        (call("done", summary=" "), "blank"),
        (call("ask_user", question="?", options=list("abcdefghijk")), "10"),
        (call("read_variable", name="UNSET"), "KeyError"),
        (call("read_file", path="../sayso.toml"), "workspace"),
        (raw_call("deploy", '{"service": '), "not valid JSON"),
        (call("deploy", service="x" * 300_001), "300,000 bytes"),
        (raw_call("deploy", '{"service": ' + "[" * 40 + "]" * 40 + "}"), "32 levels"),
        (raw_call("deploy", '{"service": ' + "[" * 9000 + "]" * 9000 + "}"), "32 levels"),
        (ScriptedReply(*[call("read_item", name="a")] * 33), "at most 32 calls"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_bad_call_goes_back_to_the_model(team, bad, words):
    team.model.script(bad, done())
    thread = await team.ask()
    await thread.says("All done.")
    result = team.model.requests[1].results[0]
    assert result.is_error
    assert words in result.text
    assert (team.effects(), thread.every_card) == ([], [])


async def test_after_a_crash_in_a_write_the_tool_asks(team):
    write = call("note", text="x")
    team.model.script(write, done("Unsure."), write, done())
    release = team.hold("note")
    thread = await team.ask()
    await team.started("note")
    await team.bot.kill()
    release()
    await team.restart()
    await thread.says("can't tell whether this happened")
    await thread.says("Unsure.")

    await thread.reply("try again")
    card = await thread.card()
    assert "An earlier attempt may have taken effect" in text_of(card)
    assert len(team.effects()) == 1
    await thread.click(card, "Approve")
    await thread.says("All done.")
    assert len(team.effects()) == 2


async def test_an_idempotent_write_is_retried_with_its_key_but_not_for_ever(team):
    team.model.script(call("set_flag", name="x"), done())
    team.hold("set_flag")
    thread = await team.ask()
    for attempt in (1, 2, 3):
        await team.started("set_flag", times=attempt)
        await team.restart()
    await thread.says("All done.")
    assert len(team.effects()) == 3
    assert len({effect["key"] for effect in team.effects()}) == 1
    assert data_in(team.model.requests[1].results[0]).startswith("Outcome unknown")


async def test_a_timeout_fails_a_read_and_leaves_a_write_unknown(office):
    office.configure('[agent]\ntool_timeout = "200ms"\n')
    office.model.script(ScriptedReply(call("read_item", name="a"), call("note", text="x")), done())
    office.hold("read_item"), office.hold("note")
    await office.start()
    await (await office.ask()).says("All done.")
    read, write = office.model.requests[1].results
    assert data_in(read) == "Failed: It did not finish within 0.2 seconds."
    assert data_in(write).startswith("Outcome unknown")


async def test_the_model_gets_both_ends_of_a_long_error(team):
    team.model.script(call("note", text="rant"), done())
    await (await team.ask()).says("All done.")
    error = data_in(team.model.requests[1].results[0])
    assert error.startswith("Failed: first") and error.endswith("last") and len(error) < 25_000


async def test_an_exception_leaves_a_write_unknown_and_stays_out_of_slack(team):
    team.model.script(call("note", text="explode"), done("It all went well."))
    thread = await team.ask()
    assert "Not confirmed" in text_of(await thread.says("It all went well."))
    assert "the pen exploded" in team.model.requests[1].results[0].text
    assert not thread.saying("the pen exploded")
    [(event,)] = team.query("SELECT data FROM events WHERE kind = 'tool_raised'")
    assert "ops_tools.py" in str(event)
    assert "decorator.py" not in str(event)


async def test_a_message_keeps_unstarted_calls_from_starting(team):
    team.model.script(ScriptedReply(call("read_item", name="a"), call("note", text="x")), done())
    release = team.hold("read_item")
    thread = await team.ask()
    await team.started("read_item")
    await thread.reply("wait, don't")
    await team.slack.acked()
    release()
    await thread.says("All done.")
    assert team.effects("note") == []
    assert team.model.requests[1].results[1].text.startswith("Not run")
    assert "> wait, don't" in team.model.requests[1].new_text


@pytest.mark.parametrize("how", ["command", "button", "native"])
@pytest.mark.quick
async def test_a_stop_does_not_wait_for_a_running_write(team, how):
    team.model.script(ScriptedReply(call("note", text="x"), call("deploy", service="api")), done())
    team.hold("note")
    thread = await team.ask()
    progress, card = await thread.offers("Stop"), await thread.card()
    await team.started("note")

    async def stop(user):
        if how == "command":
            await thread.reply("!stop", user=user)
        elif how == "button":
            await thread.click(progress, "Stop", user=user)
        else:
            await team.slack.press_native_stop(user, thread.channel, thread.ts)

    await stop(BEN)
    await team.hint(BEN, "Only the people")
    await stop(ANA)
    ending = text_of(await thread.says(f"*Stopped* by <@{ANA}>"))
    assert "Not confirmed" in ending
    assert "Withdrawn" in await thread.settled(card)
    await team.slack.until(lambda: not thread.offering("Stop"))

    await thread.mention("what now?")
    await thread.says("All done.")
    assert team.effects("deploy") == []
    assert [run["stop_reason"] for run in await team.runs()] == ["stopped", "done"]


async def test_a_stop_overtakes_messages_that_are_stuck_in_the_queue(team):
    team.model.script(call("note", text="x"))
    team.hold("note")
    thread = await team.ask()
    await team.started("note")
    team.slack.fail("users.info", slow := Hang(until=asyncio.Event()), times=None)
    await thread.reply("hm", user=BEN)
    await thread.mention("and another thing")
    await thread.reply("!stop")
    await team.slack.acked()
    assert team.query("SELECT stop_reason FROM runs") == [("stopped",)]
    slow.until.set()
    await team.idle()
    assert len(team.model.requests) == 1


async def test_a_stop_overtakes_a_message_whose_sender_is_being_looked_up(team):
    team.model.script(call("note", text="x"), done())
    team.hold("note")
    thread = await team.ask()
    await team.started("note")
    team.slack.fail("users.info", slow := Hang(until=asyncio.Event()))
    await thread.mention("and another thing", user=BEN)
    await slow.reached.wait()
    await thread.reply("!stop")
    await team.slack.acked()
    slow.until.set()
    await team.idle()
    assert team.query("SELECT stop_reason FROM runs") == [("stopped",)]


async def test_a_fault_of_our_own_ends_one_run_and_starts_no_other(team):
    team.execute("ALTER TABLE prefixes ADD COLUMN spare TEXT CHECK (spare IS NOT NULL)")
    thread = await team.ask()
    await thread.says("Something went wrong inside Sayso")
    await team.idle()
    assert [run["stop_reason"] for run in await team.runs()] == ["failed"]


async def test_an_admin_group_can_stop_a_model_that_never_answers(office):
    office.slack.add_group("S0SRE", "sre", [CY])
    office.configure('admins = ["S0SRE"]\n')

    async def never(request):
        await asyncio.Event().wait()

    office.model.script(never)
    await office.start()
    thread = await office.ask()
    await office.asked_model(1)
    await thread.reply("!status", user=CY)
    await office.hint(CY, "Working")
    await thread.reply("!STOP", user=CY)
    await thread.says("Stopped")
    await thread.reply("!stop", user=CY)
    await office.hint(CY, "Nothing is running")


async def test_runs_queue_for_a_place_but_are_still_seen_and_stoppable(office):
    office.configure("[limits]\nconcurrent_runs = 1\n")
    office.model.script(call("read_item", name="a"), done(), done())
    release = office.hold("read_item")
    await office.start()
    first = await office.ask()
    await office.started("read_item")
    second, third = await office.ask(), await office.ask()
    await office.slack.until(
        lambda: office.slack.thread(third.channel, third.ts)[0].get("reactions")
    )
    await second.reply("!stop")
    await second.says("Stopped")
    assert len(office.model.requests) == 1
    release()
    await first.says("All done.")
    await third.says("All done.")


async def test_a_call_that_outlasts_the_lease_keeps_it(office):
    office.configure('[limits]\nlease = "1s"\n')
    office.model.script(call("note", text="x"), done())
    release = office.hold("note")
    await office.start()
    thread = await office.ask()
    await office.started("note")
    expiries = set()

    def renewed_past_its_term():
        expiries.update(office.query("SELECT due_at FROM lanes WHERE kind = 'loop'"))
        return len(expiries) > 5

    await eventually(renewed_past_its_term)
    release()
    await thread.says("All done.")
    assert data_in(office.model.requests[1].results[0]) == "noted x"


async def test_sigterm_lets_a_running_write_finish(team):
    team.model.script(call("note", text="x"), done())
    release = team.hold("note")
    thread = await team.ask()
    await team.started("note")
    team.bot.signal(signal.SIGTERM)
    await eventually(lambda: "shutting down" in team.log)
    assert not await team.is_ready()
    release()
    assert await team.bot.ended() == 0
    await team.start()
    await thread.says("All done.")
    assert data_in(team.model.requests[1].results[0]) == "noted x"
    assert "Traceback" not in team.log
