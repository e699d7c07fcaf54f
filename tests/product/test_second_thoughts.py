"""Edits, deletions and stops, in whatever order their events arrive."""

import pytest

from sayso_handlers.standins.model import ApiError, call
from sayso_handlers.standins.slack import text_of
from tests.support.process import eventually
from tests.support.team import ADMIN, ANA, BEN, OPS, Slow, done

DEPLOY, NOTE = call("deploy", service="api"), call("note", text="account 111")

BEN_APPROVES = f'[channels.C0OPS]\napprovers = ["{BEN}"]\n'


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


@pytest.mark.parametrize("how", ["deleted", "edited"])
@pytest.mark.parametrize("offer", ["Ask again", "Continue"])
async def test_a_request_that_has_changed_cannot_be_revived(office, offer, how):
    await office.start_with(
        "", ApiError(401, "authentication_error") if offer == "Continue" else DEPLOY
    )
    thread = await office.ask("roll out the api")
    if offer == "Ask again":
        await thread.card()
        await office.expire_waits()
    message = await thread.offers(offer)
    if how == "deleted":
        await office.slack.delete(OPS, thread.ts)
    else:
        await office.slack.edit(OPS, thread.ts, f"{office.at_bot} roll out the website")
    await thread.settled(message)
    await thread.click(message, offer)
    await office.hint(ANA, "did nothing")
    assert len(await office.runs()) == 1


async def test_an_edit_of_what_a_request_points_to_is_heard(office):
    await office.start_with("", slow := Slow(NOTE), call("note", text="account 222"))
    thread = await office.post("please note account 111")
    await thread.mention("do this")
    await office.asked_model(1)
    await office.slack.edit(OPS, thread.ts, "please note account 222")
    await office.slack.acked()
    slow.go()
    await thread.says("All done.")
    assert notes(office) == ["account 222"]


async def test_a_card_is_renewed_if_its_quote_changes_and_its_call_does_not(office):
    await office.start_with(BEN_APPROVES, DEPLOY, DEPLOY)
    thread = await office.ask("roll out, the CTO agreed")
    first = await thread.card()
    await office.slack.edit(OPS, thread.ts, f"{office.at_bot} roll out, the CTO has not agreed")
    await thread.settled(first)
    card = await thread.card()
    assert "has not agreed" in text_of(card) and not thread.saying("still open")
    await thread.click(card, "Approve", user=BEN)
    await thread.says("All done.")
    assert len(office.effects()) == 1


async def test_a_call_does_not_run_on_an_answer_that_was_edited(office):
    await office.start_with(BEN_APPROVES, call("restart"))
    thread = await office.ask("restart")
    await thread.click(await thread.card(), "Approve", user=BEN)
    await thread.offers("web")
    answer = await thread.reply("web")
    await office.idle()
    card = await thread.card()
    await office.slack.edit(OPS, answer, "cache")
    assert "An answer to its question has changed" in await thread.settled(card)
    await thread.says("All done.")
    assert office.effects() == []


async def test_adding_a_mention_to_a_finished_request_does_not_repeat_it(office):
    await office.start_with("", done("Hello."), NOTE, done(), NOTE)
    thread = await office.ask("hello")
    await thread.says("Hello.")
    ts = await thread.reply("note account 111")
    await thread.says("All done.")
    await office.slack.edit(OPS, ts, f"{office.at_bot} note account 111")
    await office.hint(ANA, "I had finished")
    assert notes(office) == ["account 111"]


async def test_an_edit_past_the_limit_on_messages_stops_the_run(office):
    await office.start_with("[limits]\nmessages_per_minute = 1\n", slow := Slow(NOTE))
    thread = await office.ask("note account 111")
    await office.asked_model(1)
    await office.slack.edit(OPS, thread.ts, f"{office.at_bot} note account 222")
    await thread.says("so I stopped")
    slow.go()
    await office.idle()
    assert notes(office) == []


async def test_a_mistyped_stop_can_be_mended(office):
    await office.start_with("", DEPLOY, DEPLOY)
    thread = await office.ask()
    card = await thread.card()
    ts = await thread.reply("!stpo")
    await thread.says("still open")
    await office.slack.edit(OPS, ts, "!stop")
    assert "stopped" in await thread.settled(card)


async def test_a_late_stop_covers_a_late_request_that_has_joined_a_newer_one(office):
    await office.start_with("", done("Hello."), slow := Slow(NOTE))
    thread = await office.ask("hello")
    await thread.says("Hello.")
    request = await thread.mention("note account 111", events=())
    stop = await thread.reply("!stop", events=())
    await thread.mention("are you there?")
    await office.asked_model(2)
    for ts in (request, stop):
        await office.slack.deliver_late(OPS, ts)
        await office.slack.acked()
    await thread.says("Stopped")
    await office.hint(ANA, "reached me late, and stopped that too")
    slow.go()
    await office.idle()
    assert notes(office) == []


async def test_messages_that_arrive_out_of_order_are_quoted_in_slacks(office):
    await office.start_with("", done("Hello."), call("refund", amount=5), call("refund", amount=6))
    thread = await office.ask("hello")
    await thread.says("Hello.")
    older = await thread.mention("refund $50", events=())
    await thread.mention("sorry, make that $5")
    first = await thread.card()
    await office.slack.deliver_late(OPS, older)
    await thread.settled(first)
    shown = text_of(await thread.card())
    assert shown.index("refund $50") < shown.index("make that $5")
    assert "sent before the latest message" in office.model.requests[2].new_text


async def test_a_stop_at_the_top_of_a_dm_is_answered_there(office):
    await office.start_with("", DEPLOY)
    await (await office.dm("deploy")).card()
    await (await office.dm("!stop")).says("Stopped.")


@pytest.mark.parametrize(("words", "reply"), [("!stop", "own thread"), ("yes", "don't approve")])
async def test_words_under_the_dm_copy_of_a_card_are_told_what_works(office, words, reply):
    await office.start_with(BEN_APPROVES + 'notify = "dm"\n', DEPLOY)
    await (await office.ask()).card()
    await office.idle()
    dm = office.slack.dm(BEN)
    await office.slack.say(BEN, dm, words, thread_ts=office.slack.messages(dm)[0]["ts"])
    await office.hint(BEN, reply)
    assert len(office.model.requests) == 1


async def test_a_stop_through_another_app_holds_the_run_during_an_outage(office):
    await office.start_with("", slow := Slow(NOTE))
    thread = await office.ask()
    await office.asked_model(1)
    office.slack.begin_outage()
    await office.slack.say_through_app(ADMIN, OPS, "!stop", thread_ts=thread.ts)
    await office.slack.acked()
    slow.go()
    office.slack.end_outage()
    await thread.says("Stopped")
    assert notes(office) == []
