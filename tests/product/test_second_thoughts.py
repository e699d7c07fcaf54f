"""Edits, deletions and stops, in whatever order their events arrive."""

import pytest

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import text_of
from tests.support.process import eventually
from tests.support.team import ADMIN, ANA, BEN, OPS, Slow, done

DEPLOY, NOTE = call("deploy", service="api"), call("note", text="account 111")


def notes(team):
    return [effect["text"] for effect in team.effects("note")]


@pytest.mark.quick
async def test_a_requesters_edit_is_heard_like_a_new_message(office):
    await office.start_with("", slow := Slow(NOTE), call("note", text="account 222"))
    thread = await office.ask("note account 111")
    await office.asked_model(1)
    await office.slack.edit(OPS, thread.ts, f"{office.at_bot} note account 222")
    await office.slack.acked()
    slow.go()
    await thread.says("All done.")
    assert notes(office) == ["account 222"]
    assert "to you, edited an earlier message" in office.model.requests[1].new_text


async def test_a_card_quotes_a_request_as_it_was_last_edited(office):
    await office.start_with("", DEPLOY, call("deploy", service="web"))
    thread = await office.ask("roll out the api")
    first = await thread.card()
    await office.slack.edit(OPS, thread.ts, f"{office.at_bot} roll out the website")
    await thread.settled(first)
    shown = text_of(await thread.card())
    assert "roll out the website" in shown and "roll out the api" not in shown


async def test_an_edit_after_the_end_runs_nothing_again_and_says_so(office):
    await office.start_with("", NOTE)
    thread = await office.ask("note account 111")
    await thread.says("All done.")
    await office.slack.edit(OPS, thread.ts, f"{office.at_bot} note account 222")
    await office.hint(ANA, "I had finished")
    await office.idle()
    assert (notes(office), len(office.model.requests)) == (["account 111"], 2)


@pytest.mark.parametrize("is_first", [True, False])
async def test_an_edit_that_overtakes_its_message_is_not_lost(office, is_first):
    await office.start_with("")
    if not is_first:
        thread = await office.ask("hello")
        await thread.says("All done.")
    office.model.script(NOTE, call("note", text="account 222"))
    with office.slack.holding_events() as release:
        if is_first:
            ts = (await office.ask("note account 111")).ts
        else:
            ts = await thread.mention("note account 111")
    await office.slack.edit(OPS, ts, f"{office.at_bot} note account 222")
    await office.idle()
    release()
    await office.started("note")
    assert notes(office) == ["account 222"]


@pytest.mark.quick
async def test_deleting_a_request_stops_its_run_and_nothing_lands_in_the_channel(office):
    await office.start_with("", slow := Slow(DEPLOY))
    thread = await office.ask()
    await office.asked_model(1)
    await office.slack.delete(OPS, thread.ts)
    await office.slack.acked()
    slow.go()
    await office.idle()
    assert office.slack.messages(OPS) == []
    assert [run["stop_reason"] for run in await office.runs()] == ["stopped"]


async def test_deleting_a_request_that_has_a_card_withdraws_the_card(office):
    await office.start_with("", DEPLOY)
    thread = await office.ask()
    card = await thread.card()
    await office.slack.delete(OPS, thread.ts)
    await thread.says("The request was deleted")
    assert "Withdrawn" in await thread.settled(card)


async def test_deleting_a_later_message_is_heard_and_takes_it_off_the_next_card(office):
    await office.start_with("", DEPLOY, call("deploy", service="db"), call("deploy", service="web"))
    thread = await office.ask()
    first = await thread.card()
    his = await thread.mention("the database instead", user=BEN)
    await thread.settled(first)
    second = await thread.card()
    await office.slack.delete(OPS, his)
    await thread.settled(second)
    assert "the database instead" not in text_of(await thread.card())
    assert "deleted an earlier message" in office.model.requests[2].new_text


@pytest.mark.parametrize("stopper", [ANA, ADMIN])
async def test_a_stop_covers_a_request_that_arrives_after_it(office, stopper):
    await office.start_with("", done("Hello."), NOTE)
    thread = await office.ask("hello")
    await thread.says("Hello.")
    request = await thread.mention("note account 111", events=())
    await thread.reply("!stop", user=stopper)
    await office.hint(stopper, "Nothing is running")
    await office.slack.deliver_late(OPS, request)
    await office.idle()
    assert notes(office) == []
    await office.hint(ANA, "stopped before I read it")


async def test_a_bystanders_stop_covers_nobody_elses_words(office):
    await office.start_with("", done("Hello."), NOTE)
    thread = await office.ask("hello")
    await thread.says("Hello.")
    request = await thread.mention("note account 111", events=())
    await thread.reply("!stop", user=BEN)
    await office.hint(BEN, "Nothing is running")
    await office.slack.deliver_late(OPS, request)
    await office.started("note")


async def test_a_late_stop_spares_what_was_asked_after_it(office):
    await office.start_with("", Slow(DEPLOY), NOTE)
    thread = await office.ask()
    await office.asked_model(1)
    stop = await thread.reply("!stop", events=())
    await thread.mention("note account 111 instead")
    await office.slack.acked()
    await office.slack.deliver_late(OPS, stop)
    await thread.says("Stopped")
    await thread.says("All done.")
    assert [effect["tool"] for effect in office.effects()] == ["note"]


@pytest.mark.parametrize("missed", ["stop", "edit", "deletion"])
async def test_after_a_gap_a_thread_is_caught_up_before_anything_starts(office, missed):
    office.slack.rate_limits = False
    await office.start_with("", *[DEPLOY] * 17)
    thread = await office.ask()
    card = await thread.card()
    for _ in range(16):  # These are caught up first.
        await (await office.ask()).card()
    await office.idle()
    await office.bot.kill()
    with office.slack.holding_events():  # For good.
        if missed == "stop":
            await thread.reply("!stop")
        elif missed == "edit":
            await office.slack.edit(OPS, thread.ts, f"{office.at_bot} not yet, after all")
        else:
            await office.slack.delete(OPS, thread.ts)
    await office.start()
    await thread.click(card, "Approve")
    await eventually(lambda: thread.saying("it did not run") or office.effects())
    assert office.effects() == []
