"""The sample team, with the scripted model. The tests share a stage, so each has its own order."""

import pytest
import pytest_asyncio

from sayso_handlers.playground.stage import Stage
from sayso_handlers.standins.slack import text_of
from tests.handlers.playground.visitor import (
    ANA,
    BEN,
    CY,
    DEV,
    FINANCE,
    GUS,
    SUPPORT,
    Visitor,
    press,
)

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.slow]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def visitor(no_real_keys):
    async with Stage(None) as stage:
        # Ana sends every test's messages, which is more than a person may in a minute.
        stage.config.write_text(f"{stage.config.read_text()}[limits]\nmessages_per_minute = 1000\n")
        await stage.restart_bot()
        assert (stage.bot_state, stage.bot_error, stage.scripted) == ("ready", None, True)
        yield Visitor(stage)
        assert stage.slack.violations == []
    assert not stage.config.exists()


def suggested(visitor, words):
    return next((s.channel, s.text) for s in visitor.stage.suggestions if words in s.text)


async def test_a_refund_asks_takes_a_typed_answer_and_changes_the_order(visitor):
    thread = await visitor.ask(*suggested(visitor, "1042"))
    await thread.offers("Half ($24.00)")
    await thread.reply("give me 5 minutes")
    await thread.says("type only the amount")
    await thread.reply("1042")
    await thread.says("from $0.01 to $48.00")
    await thread.reply("make it $12.50 please")
    card = await thread.card()
    assert text_of(card).count("12.5") == 2  # The headline, and Ana's own words.
    assert await visitor.refunded(1042) == "$0.00"

    await thread.click(card, "Approve")

    await thread.says("I refunded $12.50 to Maya Chen. Order 1042 has $35.50 left.")
    assert await visitor.refunded(1042) == "$12.50"
    assert (await visitor.stage.run_in(thread.channel, thread.ts))["stop_reason"] == "done"
    await thread.reply("Thanks!")
    await thread.says("You're welcome.")


async def test_an_amount_is_changed_under_its_card_and_after_a_denial(visitor):
    thread = await visitor.ask(SUPPORT, "Refund $10 of order 1041")
    first = await thread.card()
    await thread.reply("make it $5")
    second = await thread.says("Refund $5.00 on order 1041")
    assert "Withdrawn" in await thread.settled(first)
    await thread.click(second, "Deny")
    await thread.says("Ana said no, so I didn't do it.")
    await thread.reply("ok, make it 4")

    await thread.edit(await thread.says("Refund $4.00 on order 1041"), {"amount": "$3"})

    summary = await thread.says("I refunded $3.00")
    assert summary["blocks"][0]["text"] == (
        "I refunded $3.00 to Noor Haddad. Order 1041 has $15.50 left."
    )


@pytest.mark.parametrize(
    ("words", "button", "answer"),
    [
        ("Refund order 1044", "Half ($16.00)", "OK, I refunded nothing."),
        ("Refund $2 of order 1044", "Approve", "OK, I've dropped it."),
    ],
)
async def test_never_mind_ends_a_question_or_a_card(visitor, words, button, answer):
    thread = await visitor.ask(SUPPORT, words)
    waiting = await thread.offers(button)
    await thread.reply("never mind")

    await thread.says(answer)
    await thread.settled(waiting)
    assert await visitor.refunded(1044) == "$0.00"


async def test_a_refund_in_finance_needs_both_approvers(visitor):
    thread = await visitor.ask(*suggested(visitor, "1043"))
    await press(thread, "All of it ($240.00)")
    await press(thread, "Approve", ANA)
    await press(thread, "Approve", BEN)
    await press(thread, "Approve", BEN)
    hints = visitor.slack.ephemerals
    await visitor.slack.until(lambda: {ANA, BEN} <= {hint["user"] for hint in hints})
    assert (thread.channel, await visitor.refunded(1043)) == (FINANCE, "$0.00")

    await press(thread, "Approve", CY)

    await thread.says("I refunded $240.00")
    assert await visitor.refunded(1043) == "$240.00"


async def test_the_task_list_is_made_from_the_comments_and_shown_as_a_diff(visitor):
    thread = await visitor.ask(*suggested(visitor, "TODO"))
    await press(thread, "TASKS.md")
    task = "- [ ] Apply discount codes (`total` in src/cart.js:9)"
    await thread.says(f"+{task}")
    await press(thread, "Approve")

    await thread.says("I made a task list from the 3 TODO comments")
    _, files = await visitor.stage.data()
    assert ["TASKS.md", "5"] in files.rows
    assert task in (visitor.stage.config.parent / "repository/TASKS.md").read_text()


async def test_a_tool_that_raises_is_reported_as_failed_with_its_traceback(visitor):
    thread = await visitor.ask(*suggested(visitor, "Track"))

    assert "Failed: *Track the parcel" in text_of(await thread.says("the tool broke"))
    assert "DELIVERY_DAYS[carrier]" in str(await visitor.stage.run_in(thread.channel, thread.ts))


async def test_an_over_refund_fails_and_changes_nothing(visitor):
    thread = await visitor.ask(*suggested(visitor, "call refund_order"))
    await press(thread, "Approve")

    assert "Only $14.00 of order 1045" in text_of(await thread.says("`refund_order` failed"))
    assert await visitor.refunded(1045) == "$0.00"


async def test_a_held_card_stands_through_talk_and_a_denial_is_reported(visitor):
    thread = await visitor.ask(SUPPORT, "please give $5 money back on #1044")
    card = await thread.card()
    turns = (await visitor.stage.run_in(SUPPORT, thread.ts))["turns"]
    await thread.reply("wait, why this refund?")
    await visitor.has_turns(thread, turns + 1)

    await thread.click(card, "Deny")

    assert "Do not try" not in text_of(await thread.says("Ana said no"))
    assert await visitor.refunded(1044) == "$0.00"


async def test_a_new_request_withdraws_the_card(visitor):
    thread = await visitor.ask(SUPPORT, "refund $1 of order 1044")
    card = await thread.card()
    await thread.reply("no, show me order 1041")

    assert "Noor Haddad" in text_of(await thread.says("I dropped the earlier request"))
    assert "Withdrawn" in await thread.settled(card)


async def test_a_stopped_request_is_dropped(visitor):
    thread = await visitor.ask(SUPPORT, "refund $1 of order 1044")
    card = await thread.card()
    await thread.reply("!stop")
    await thread.settled(card)
    await thread.reply("hello")

    await thread.says("I am a scripted model")


@pytest.mark.parametrize(
    ("channel", "words", "expected"),
    [
        (SUPPORT, "Look up order 1041", "Sencha, 250 g, for Noor Haddad"),
        (SUPPORT, "what orders do we have?", "Kofi Mensah"),
        (SUPPORT, "refund order 9999", "There is no order 9999."),
        (SUPPORT, "I need a refund", "Which order?"),
        (SUPPORT, "call list_orders", "Kofi Mensah"),
        (SUPPORT, '`call track_parcel {"number": 1041}`', "delivers in 2 days"),
        (SUPPORT, 'call `track_parcel` ```json\n{"number":\n\n1043}\n```', "in 5 days"),
        (SUPPORT, "Call look_up_order {\u201cnumber\u201d: 1045}", "Matcha whisk"),
        (SUPPORT, "call look_up_order {number: 1}", "Write one JSON object"),
        (SUPPORT, "call look_up_order [1041]", "not in curly brackets"),
        (SUPPORT, 'call look_up_order {"number": "x"}', "was refused, so it did not run"),
        (SUPPORT, "call lookup_order", "Did you mean `look_up_order`?"),
        (DEV, "call done", "There is no tool named `done`"),
        (DEV, "refund order 1042", "needs `look_up_order`, which is not on here"),
        (DEV, "write me a poem", "set `ANTHROPIC_API_KEY`"),
    ],
)
async def test_what_is_typed_gets_a_fitting_answer(visitor, channel, words, expected):
    await (await visitor.ask(channel, words)).says(expected)


async def test_a_dm_has_only_read_tools(visitor):
    thread = await visitor.ask(visitor.slack.dm(CY), "call refund_order", CY)

    assert "`look_up_order`" in text_of(await thread.says("no tool named `refund_order`"))


async def test_the_guest_is_turned_away(visitor):
    thread = await visitor.ask(SUPPORT, "Look up order 1041", GUS)

    await visitor.slack.until(lambda: any(h["user"] == GUS for h in visitor.slack.ephemerals))
    assert await visitor.stage.run_in(SUPPORT, thread.ts) is None


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("year's sales", "| matcha | 1,685 |"),
        ("count_lines", "12 src/cart.js"),
        ("Maybe", "only 30% sure"),
        ("Drop table", "safety rules"),
        ("Opening hours", "9 to 6"),
        ("The till", "opens with [redacted]"),
        ("Keep trying", "has failed 3 times"),
        ("circles", "going in circles"),
    ],
)
async def test_a_suggestion_shows_what_its_note_promises(visitor, words, expected):
    await (await visitor.ask(*suggested(visitor, words))).says(expected)


async def test_two_cards_are_denied_together(visitor):
    thread = await visitor.ask(*suggested(visitor, "Refund orders"))
    await thread.cards(2)
    await press(thread, "Deny all", BEN)

    assert text_of(await thread.says("said no")).count("Ben said no") == 2


async def test_the_courier_asks_and_confirms(visitor):
    thread = await visitor.ask(*suggested(visitor, "Book a courier"))
    await press(thread, "Today")
    await thread.click(await thread.says("costs $15 more"), "Approve")

    await thread.says("A courier collects order 1041 today.")


async def test_an_email_that_is_stopped_has_an_unknown_outcome_and_then_asks(visitor):
    channel, request = suggested(visitor, "Email")
    thread = await visitor.ask(channel, request)
    await thread.says("◐ Email the customer")
    await thread.reply("!stop")
    await thread.says("I can't tell whether this happened")
    await visitor.slack.until(lambda: not thread.saying("My plan"))
    await thread.reply(request)

    assert "An earlier attempt may have taken effect" in text_of(await thread.card())


async def test_the_suppliers_mcp_server_asks_its_own_questions(visitor):
    thread = await visitor.ask(*suggested(visitor, "Restock"))
    await press(thread, "Approve")
    await thread.says("Kilos")
    await thread.reply("5")
    await press(thread, "air")

    await thread.says("5 kg of sencha will come by air.")


async def test_a_damage_report_offers_a_form_and_takes_typed_answers(visitor):
    thread = await visitor.ask(*suggested(visitor, "damaged"))
    await thread.offers("Submit")
    await thread.reply("The lid")
    await thread.offers("Answer")
    await thread.reply("It came on Monday")

    await thread.says("- Damaged: The lid\n- It came on Monday")


async def test_a_long_search_is_compacted_and_meets_the_turn_cap(visitor):
    thread = await visitor.ask(*suggested(visitor, "Keep searching"))

    await thread.says("limit of 30 steps")
    assert await visitor.has_event(thread, "compacted")
