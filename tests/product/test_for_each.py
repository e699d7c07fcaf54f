"""A tool over the rows of a spreadsheet."""

import csv
import io
import json

import pytest
from xlsxwriter import Workbook

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import buttons, text_of
from tests.support.jobs import configure, open_office
from tests.support.process import eventually
from tests.support.team import ADMIN, ANA, BEN, CY, DEE, OPS, Thread, done, think

EACH = call("for_each", tool="refund_order", sql="SELECT * FROM refunds")
LEADS = f'approvers = ["{BEN}", "{DEE}"]\n'
OVER_THE_LIMIT = f"""
[[defaults.rules]]
name = "large"
reason = "Refunds over $500 need Finance."
tool = "refund_order"
when = "args.amount > 500"
mode = "ask"
approvers = ["{CY}", "{DEE}"]
"""
DAILY = f"""
[totals.refunded]
tool = "refund_order"
sum = "args.amount"
window = "24h"

[[defaults.rules]]
tool = "refund_order"
when = "totals.refunded > 25"
mode = "ask"
approvers = ["{CY}"]
"""


def orders(*names, amount=10):
    return [(name, amount) for name in names]


async def upload(team, rows):
    with Workbook(out := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([("order", "amount"), *rows]):
            sheet.write_row(number, 0, row)
    words = f"{team.at_bot} refund these"
    return Thread(
        team, OPS, await team.slack.upload(ANA, OPS, "refunds.xlsx", out.getvalue(), text=words)
    )


async def propose(team, rows, *steps, **options):
    await open_office(team, *(steps or [EACH]), **options)
    return await upload(team, rows)


def table(thread, name):
    files = [
        file for post in thread.posts for file in post.get("files", ()) if file["name"] == name
    ]
    text = thread.slack.file_data(files[-1]["id"])[2].decode("utf-8-sig")
    return [*csv.DictReader(io.StringIO(text))]


def outcomes(thread):
    return [row["row_outcome"] for row in table(thread, "outcomes.csv")]


def refunded(team):
    return [each["order"] for each in team.effects() if each["tool"].startswith("refund")]


@pytest.mark.databases
async def test_300_refunds_take_three_requests_and_one_card_through_kills(office):
    rows = [(f"slow{n}" if n == 150 else f"A{n}", 900 if n == 17 else 10.5) for n in range(1, 301)]
    look = call("query", sql="SELECT count(*) FROM refunds")
    thread = await propose(office, rows, look, EACH, mode="auto", config=LEADS + OVER_THE_LIMIT)
    card = await thread.card()
    assert "300 rows · Amount 4,039.50" in text_of(card)
    assert "299 rows · Amount 3,139.50" in text_of(card)
    assert "Row 17 · order: A17, amount: 900.00" in text_of(card) and "need Finance" in text_of(
        card
    )
    assert len(table(thread, "rows.csv")) == 300 and "Edit" not in buttons(card)
    await office.restart()
    office.hold("refund-slow150")
    await thread.click(card, "Approve", user=BEN)
    await eventually(lambda: office.effects("refund-slow150"), timeout=120)
    await office.restart()
    question = await thread.says("can't tell whether row 150")
    await office.restart()
    await thread.click(question, "Go on")
    await office.hint(ANA, "can go on after an unknown outcome")
    await thread.click(question, "Go on", user=BEN)

    summary = await thread.says("All done.", timeout=90)
    assert "298 done, 1 left out, 1 unknown" in text_of(summary)
    assert refunded(office) == [order for order, _ in rows if order != "A17"]
    assert (outcomes(thread)[16], outcomes(thread)[149]) == ("left out", "unknown")
    assert (len(office.model.requests), len(thread.every_card)) == (3, 1)
    report = json.loads(
        (await office.command("audit", "calls", "--json", "--tool", "refund_order"))[1]
    )
    assert len(report) == 299 and all(BEN in each["signers"][0] for each in report)


@pytest.mark.quick
async def test_the_card_sorts_the_rows_and_the_exceptions_can_be_left_out(office):
    rows = [("A", 10), ("B", 900), ("A", 10), ("C", None), ("=D", 20), ("E", 7000)]
    ban = '[[defaults.rules]]\ntool = "refund_order"\nwhen = "args.amount > 5000"\nmode = "off"\n'
    thread = await propose(office, rows, mode="auto", config=LEADS + ban + OVER_THE_LIMIT)
    card = await thread.card()
    for words in ("same as row 1", "Refused, and will not run: 1", "Invalid, and will not run: 1"):
        assert words in text_of(card)
    await thread.click(card, "Leave out exceptions", user=DEE)
    assert "Done: *Refund order, for 6 rows*" in text_of(await thread.says("All done."))
    assert outcomes(thread) == ["done", "left out", "left out", "invalid", "done", "refused"]
    assert refunded(office)[0] == "A" and len(refunded(office)) == 2


@pytest.mark.parametrize(
    ("mode", "clickers", "expected"),
    [
        ("auto", [DEE], "ABC"),
        ("auto", [CY, BEN], "ABC"),
        ("auto", [BEN], "AC"),
        ("allow", [CY], "ABC"),
        ("allow", [BEN], "AC"),
    ],
)
async def test_approve_covers_the_rows_that_its_signers_may_approve(
    office, mode, clickers, expected
):
    rows = [("A", 10), ("B", 900), ("C", 10)]
    thread = await propose(office, rows, mode=mode, config=LEADS + OVER_THE_LIMIT)
    card = await thread.card()
    await thread.click(card, "Approve")
    await office.hint(ANA, "can decide on this")
    for user in clickers:
        await office.idle()
        assert not refunded(office)
        await thread.click(card, "Approve", user=user)
    await thread.says("All done.")
    assert "".join(refunded(office)) == expected


async def test_totals_add_up_along_the_rows(office):
    thread = await propose(office, orders(*"ABCDEF"), mode="auto", config=LEADS + DAILY)
    card = await thread.card()
    assert f"4 rows need <@{CY}>" in text_of(card)
    await thread.click(card, "Approve", user=BEN)
    await thread.says("All done.")
    assert refunded(office) == ["A", "B"]


async def test_a_row_is_judged_again_when_its_turn_comes(office):
    thread = await propose(office, orders("A", "B"), mode="auto", config=LEADS + DAILY)
    card = await thread.card()
    office.model.script(call("refund_order", order="X", amount=10))
    other = await office.ask()
    await other.click(await other.card(), "Approve", user=BEN)
    await other.says("All done.")
    await thread.click(card, "Approve", user=BEN)
    assert "Partly done" in text_of(await thread.says("All done."))
    assert refunded(office) == ["X", "A"]


async def test_new_approvers_take_over_the_card_and_the_old_ones_decide_nothing(office):
    thread = await propose(office, orders("A", "B"), mode="auto", config=LEADS)
    await thread.card()
    configure(office, f'approvers = ["{CY}"]', mode="auto")
    await office.slack.command(ADMIN, OPS, "/sayso reload")
    await thread.says(f"<@{CY}>, do you approve")
    await thread.click(await thread.card(), "Approve", user=BEN)
    await office.hint(BEN, "can decide on this")
    await thread.click(await thread.card(), "Approve", user=CY)
    await thread.says("All done.")
    assert refunded(office) == ["A", "B"]


@pytest.mark.parametrize(("for_each", "cards"), [("allow", 0), ("ask", 1)])
async def test_rows_that_are_all_allowed_need_a_card_only_if_for_each_asks(office, for_each, cards):
    thread = await propose(office, orders("A", "B"), for_each=for_each)
    for card in await thread.cards(cards):
        await thread.click(card, "Approve")
    await thread.says("All done.")
    assert (refunded(office), len(thread.every_card)) == (["A", "B"], cards)


async def test_it_asks_after_a_first_row_that_fails_and_after_three_in_a_row(office):
    thread = await propose(
        office, orders("bad1", "A", "bad2", "bad3", "B", "bad4", "bad5", "bad6", "C")
    )
    question = await thread.says("the first row did not work")
    await thread.click(question, "Go on", user=CY)
    await office.hint(CY, "Only the people who asked")
    assert refunded(office) == ["bad1"]
    await thread.click(question, "Go on")
    await thread.click(await thread.says("three in a row did not work, up to row 8"), "Stop here")
    assert "Partly done" in text_of(await thread.says("All done."))
    assert outcomes(thread)[-2:] == ["failed", "not run"]


async def test_a_stop_lets_the_row_in_hand_finish_and_a_second_pass_warns_of_repeats(office):
    release = office.hold("refund-slow")
    thread = await propose(office, orders("A", "slow", "B"))
    progress = await thread.says("Row 2 of 3")
    await thread.click(progress, "Stop")
    await thread.says("Stopping after this row")
    release()
    assert "2 done, 1 not run" in text_of(await thread.says("Stopped"))
    assert outcomes(thread) == ["done", "done", "not run"]

    office.model.script(think(), EACH)
    await thread.mention("go on after all")
    card = await thread.card()
    assert "duplicates: 2" in text_of(card) and "may already have run" in text_of(card)
    await thread.click(card, "Leave out exceptions")
    await thread.says("All done.")
    assert refunded(office) == ["A", "slow", "B"]


@pytest.mark.parametrize("goes_on", [True, False])
async def test_a_message_holds_the_rest_until_the_model_has_read_it(office, goes_on):
    release = office.hold("refund-slow")
    steps = [EACH, EACH if goes_on else done()]
    thread = await propose(office, orders("A", "slow", "B"), *steps, mode="auto")
    await thread.click(await thread.card(), "Approve")
    await office.started("refund-slow")
    await thread.mention("how is it going?")
    await eventually(lambda: office.query("SELECT id FROM inbox WHERE state = 'heard'"))
    release()
    await thread.says("All done.")
    assert "2 done, 1 not run" in office.model.requests[1].results[0].text
    assert refunded(office) == ["A", "slow", "B"][: 2 + goes_on] and len(thread.every_card) == 1
    assert outcomes(thread)[-1] == ("done" if goes_on else "not run")


async def test_rows_stop_when_their_signer_may_no_longer_decide(office):
    release = office.hold("refund-slow")
    thread = await propose(office, orders("slow", *"ABCDEF"), mode="auto", config=LEADS)
    await thread.click(await thread.card(), "Approve", user=BEN)
    await office.started("refund-slow")
    office.slack.deactivate(BEN)
    office.execute("UPDATE bulks SET people_checked_at = '2020-01-01 00:00:00'")
    release()
    await thread.says("All done.")
    assert refunded(office) == ["slow"]


async def test_the_model_can_query_the_outcomes_and_retry_what_failed(office):
    failed = "SELECT 'ok1' AS \"order\", amount FROM result_1 WHERE row_outcome = 'failed'"
    again = call("for_each", tool="refund_order", sql=failed)
    thread = await propose(office, orders("A", "bad1", "B"), EACH, think(), again)
    await thread.says("All done.")
    assert refunded(office) == ["A", "bad1", "B", "ok1"]


async def test_each_timed_row_is_undone(office):
    sql = "SELECT \"order\" AS role, '1s' AS lasts FROM refunds"
    thread = await propose(
        office, orders("A", "B"), call("for_each", tool="grant", sql=sql), mode="auto"
    )
    card = await thread.card()
    assert "I undo each 1 second after it starts" in text_of(card)
    await thread.click(card, "Approve")
    await office.started("revoke", 2)


@pytest.mark.parametrize(
    ("tool", "sql", "words"),
    [
        ("refund_order", 'SELECT range AS "order", 1 AS amount FROM range(5001)', "limit of 5,000"),
        ("refund_order", "SELECT 1 AS amount WHERE false", "no rows"),
        ("refund_order", "SELECT 1 AS ordr, 1 AS amount", "Unknown argument: ordr"),
        ("refund_order", "SELECT 1 AS amount, 2 AS amount", "Two columns"),
        ("refund_many", "SELECT 1 AS count", "cannot call a skill"),
        ("done", "SELECT 'x' AS summary", "loop's own"),
        ("past_actions", 'SELECT 1 AS "limit"', "no tool named"),
    ],
)
async def test_what_cannot_work_is_refused_before_any_row_runs(office, tool, sql, words):
    await open_office(office, call("for_each", tool=tool, sql=sql))
    await (await office.ask()).says("All done.")
    assert words in office.model.requests[1].results[0].text and not office.effects()


async def test_a_card_whose_file_cannot_be_posted_is_called_off(office):
    configure(office)
    office.slack.scopes.remove("files:write")
    thread = await propose(office, orders("A"), mode="auto")
    await thread.says("Card not delivered")
    assert not thread.every_card and not refunded(office)


async def test_a_skill_at_its_cap_is_partly_done_and_its_receipt_is_grouped(office):
    await open_office(office, call("refund_many", count=201))
    receipt = text_of(await (await office.ask()).says("All done.", timeout=120))
    assert "Done: *Refund order*, 200 times" in receipt and "Partly done" in receipt
    assert "Failed" not in receipt


async def test_a_value_that_the_model_has_not_seen_is_still_from_a_result(office):
    rule = "[[defaults.rules]]\ntool = 'refund_order'\nmode = 'off'\n"
    rule += "when = 'origin.order == \"result\"'\n"
    one = call("for_each", tool="refund_order", sql="SELECT * FROM refunds LIMIT 1 OFFSET 1500")
    thread = await propose(office, orders(*(f"A{n}" for n in range(3000))), one, config=rule)
    await thread.says("All done.")
    assert "No row may run" in office.model.requests[1].results[0].text
