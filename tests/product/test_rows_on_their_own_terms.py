"""Each row of `for_each` meets all that it would have met as a call of its own."""

import asyncio
import io
import json

import pytest
from xlsxwriter import Workbook

from sayso_handlers.standins.model import ScriptedReply, call, text
from sayso_handlers.standins.slack import buttons, text_of
from tests.product.test_for_each import EACH, orders, outcomes, propose, refunded, upload
from tests.support.jobs import ci_server, configure, open_office
from tests.support.mcp import SDK, stdio
from tests.support.team import ADMIN, ANA, BEN, DEE, ELI, OPS, Thread, done, think

WITH_CARE = call("for_each", tool="refund_with_care", sql="SELECT * FROM refunds")
BY_BEN = f'approvers = ["{BEN}"]\n'
BY_TWO = f'approvers = ["{BEN}", "{DEE}"]\nquorum = 2\n'


def daily_limit(amount, mode):
    return f"""
[totals.refunded]
tool = "refund_order"
sum = "args.amount"
window = "24h"

[[defaults.rules]]
reason = "Over the daily limit."
tool = "refund_order"
when = "totals.refunded > {amount}"
mode = "{mode}"
"""


async def refund_elsewhere(team, amount):
    team.model.script(call("refund_order", order="X", amount=amount))
    other = await team.ask()
    await other.click(await other.card(), "Approve", user=BEN)
    await other.says("All done.")


async def test_a_rows_own_card_cannot_be_edited_and_the_model_hears_of_its_denial(office):
    thread = await propose(office, orders("A", "old", "B"), WITH_CARE, mode="auto", config=BY_BEN)
    await thread.click(await thread.card(), "Approve", user=BEN)
    own = await thread.says("over a year old")
    assert "Edit" not in buttons(own)
    await thread.click(own, "Deny", user=BEN)
    assert "Partly done" in text_of(await thread.says("All done."))
    assert (refunded(office), outcomes(thread)) == (["A", "B"], ["done", "denied", "done"])
    assert "Row 2, denied" in office.model.requests[1].results[0].text


async def test_a_row_that_someone_other_than_its_signer_has_answered_gets_its_own_card(office):
    thread = await propose(office, orders("split", "B"), WITH_CARE, mode="auto", config=BY_BEN)
    await thread.click(await thread.card(), "Approve", user=BEN)
    await thread.click(await thread.offers("bank"), "bank")
    own = await thread.card()
    assert "bank" in text_of(own) and not refunded(office)
    await thread.click(own, "Approve", user=BEN)
    await thread.says("All done.")
    assert (refunded(office), len(thread.every_card)) == (["split", "B"], 2)


async def test_the_reviewers_floor_is_that_of_the_rows_tool(office):
    each = call("for_each", tool="delete_item", sql="SELECT 'A' AS name")
    unsure = text(json.dumps({"verdict": "accept", "reason": "Unsure.", "confidence": 0.7}))
    top = '[agent]\nreview = "writes"\nmin_confidence = { write = 0.5, destructive = 0.9 }\n'
    await open_office(office, ScriptedReply(think(), each), unsure, top=top)
    thread = await office.ask()
    assert "Unsure." in text_of(await thread.card())
    assert not office.effects()


async def test_rows_past_a_total_are_exceptions_even_with_the_same_signers(office):
    config = BY_BEN + daily_limit(25, "ask")
    thread = await propose(office, orders(*"ABCDE"), mode="auto", config=config)
    card = await thread.card()
    assert f"3 rows need <@{BEN}>" in text_of(card) and "Over the daily limit." in text_of(card)
    await thread.click(card, "Leave out exceptions", user=BEN)
    await thread.says("All done.")
    assert refunded(office) == ["A", "B"]


async def test_a_row_that_has_passed_a_total_since_its_card_was_posted_does_not_run(office):
    config = BY_BEN + daily_limit(25, "ask")
    thread = await propose(office, orders("A", "B"), mode="auto", config=config)
    card = await thread.card()
    await refund_elsewhere(office, 10)
    await thread.click(card, "Approve", user=BEN)
    assert "Partly done" in text_of(await thread.says("All done."))
    assert refunded(office) == ["X", "A"]


@pytest.mark.databases("postgres")
async def test_two_sheets_on_two_replicas_do_not_pass_a_total_between_them(office):
    await open_office(office, mode="auto", config=daily_limit(100, "off"))
    await office.add_replica()
    cards = {}
    for sheet in "AB":
        office.model.script(EACH)
        thread = await upload(office, orders(*(f"{sheet}{n}" for n in range(10))))
        cards[thread] = await thread.card()
    await asyncio.gather(*(thread.click(card, "Approve") for thread, card in cards.items()))
    await office.idle()
    assert len(refunded(office)) == len(set(refunded(office))) == 10


async def test_a_signer_can_change_to_leaving_out_the_exceptions(office):
    thread = await propose(office, orders("A", "A"), mode="auto", config=BY_TWO)
    card = await thread.card()
    await thread.click(card, "Approve", user=BEN)
    await thread.click(card, "Leave out exceptions", user=BEN)
    await office.hint(BEN, "The exceptions are left out.")
    await thread.click(card, "Approve", user=DEE)
    await thread.says("All done.")
    assert refunded(office) == ["A"]


async def test_a_new_card_forgets_that_the_old_one_left_out_the_exceptions(office):
    thread = await propose(office, orders("A", "A"), EACH, EACH, mode="auto", config=BY_TWO)
    old = await thread.card()
    await thread.click(old, "Leave out exceptions", user=BEN)
    await office.idle()
    await office.slack.edit(OPS, thread.ts, f"{office.at_bot} refund these, the double one too")
    await thread.settled(old)
    card = await thread.card()
    for user in (BEN, DEE):
        await thread.click(card, "Approve", user=user)
    await thread.says("All done.")
    assert refunded(office) == ["A", "A"]


async def test_a_duplicate_is_seen_whatever_its_decimals(office):
    rows = "VALUES ('A', 10.00), ('B', 12.50)"
    each = call("for_each", tool="refund_order", sql=f'FROM ({rows}) AS t("order", amount)')
    await open_office(office, call("refund_order", order="A", amount=10), each)
    thread = await office.ask()
    card = await thread.card()
    assert "duplicates: 1" in text_of(card)
    await thread.click(card, "Leave out exceptions")
    await thread.says("All done.")
    assert refunded(office) == ["A", "B"]


async def test_an_open_card_stays_open_when_its_rows_become_allowed(office):
    thread = await propose(office, orders("A"), mode="auto")
    await thread.card()
    configure(office, mode="allow")
    await office.slack.command(ADMIN, OPS, "/sayso reload")
    await office.hint(ADMIN, "reloaded")
    await office.idle()
    assert not refunded(office)
    await thread.click(await thread.card(), "Approve")
    await thread.says("All done.")
    assert refunded(office) == ["A"]


async def test_a_card_keeps_its_signatures_when_it_is_escalated(office):
    config = f'{BY_TWO}escalate_after = "1h"\nescalate_to = ["{ELI}"]\n'
    thread = await propose(office, orders("A"), mode="auto", config=config)
    await thread.click(await thread.card(), "Approve", user=BEN)
    await office.idle()
    office.execute("UPDATE waits SET escalate_at = '2020-01-01 00:00:00' WHERE state = 'open'")
    office.execute("UPDATE lanes SET due_at = '2020-01-01 00:00:00' WHERE kind = 'intake'")
    await office.restart()
    await thread.says(ELI)
    await office.idle()
    await thread.click(await thread.card(), "Approve", user=ELI)
    await thread.says("All done.")
    assert (refunded(office), len(thread.every_card)) == (["A"], 1)


async def test_an_expiry_after_rows_have_run_stops_and_ask_again_hands_back_to_the_model(office):
    thread = await propose(office, orders("A", "old", "B"), WITH_CARE)
    await thread.card()
    await office.expire_waits()
    offer = await thread.offers("Ask again")
    assert len(office.model.requests) == 1
    await thread.click(offer, "Ask again")
    await thread.says("All done.")
    assert "1 done" in office.model.requests[1].results[0].text
    assert (refunded(office), len(thread.every_card)) == (["A"], 1)


async def test_a_question_whether_to_go_on_stops_the_run_when_it_expires(office):
    thread = await propose(office, orders("bad", "A"))
    await thread.says("Shall I go on")
    await office.expire_waits()
    await thread.offers("Ask again")
    assert (refunded(office), len(office.model.requests)) == (["bad"], 1)


async def test_other_sql_does_not_get_round_a_denial(office):
    distinct = call("for_each", tool="refund_order", sql="SELECT DISTINCT * FROM refunds")
    thread = await propose(office, orders("A", "A", "B"), EACH, distinct)
    denied = await thread.card()
    await thread.click(denied, "Deny")
    await thread.settled(denied)
    assert "for 2 rows" in text_of(await thread.card())
    assert not refunded(office)


async def test_a_write_that_was_to_follow_a_query_that_failed_is_skipped(office):
    broken = call("for_each", tool="refund_order", sql="SELECT nope")
    await open_office(office, ScriptedReply(broken, call("note", text="All refunded")), done())
    await (await office.ask()).says("All done.")
    assert office.model.requests[1].results[1].text.endswith("An earlier change did not succeed.")
    assert not office.effects()


async def test_a_guarded_tools_card_says_why_its_rows_ask(office):
    thread = await propose(office, orders("A"), mode="guarded")
    assert "not from anyone here, so they need approval" in text_of(await thread.card())
    assert not refunded(office)


async def test_a_messy_sheet_gives_the_values_that_people_see_in_it(office):
    rows = [(123, 1234.5, "<!channel> *x*"), (124, 0.1 + 0.2, "=1+1"), (125, 19.99 * 3, "1-2")]
    with Workbook(out := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        padded, money = (book.add_format({"num_format": each}) for each in ("00000", "$#,##0.00"))
        sheet.write(0, 0, "March refunds")
        sheet.write_row(2, 0, ["order", "amount", "customer"])
        for number, (order, amount, customer) in enumerate(rows, start=3):
            sheet.write(number, 0, order, padded)
            sheet.write_formula(number, 1, "=1+1", money, amount)
            sheet.write_string(number, 2, customer)
        sheet.write(6, 0, 126, padded)
        sheet.write(7, 0, "Total")
        sheet.write_formula(7, 1, "=SUM(B4:B7)", money, 1294.77)
    await open_office(office, EACH, mode="auto")
    ts = await office.slack.upload(ANA, OPS, "refunds.xlsx", out.getvalue(), text=office.at_bot)
    thread = Thread(office, OPS, ts)
    await thread.click(await thread.card(), "Approve")
    await thread.says("All done.")
    assert outcomes(thread) == ["done", "done", "done", "invalid"]
    paid = [(each["order"], each["amount"]) for each in office.effects()]
    assert paid == [("00123", "1234.50"), ("00124", "0.30"), ("00125", "59.97")]


async def test_rows_reach_a_declared_tool_with_their_types(office):
    async with ci_server(office) as ci:
        declared = f"""
[tools.http.file_claim]
description = "File a claim."
risk = "write"
method = "POST"
url = "{office.variables["CI_URL"]}/jobs"
body = {{ order = "{{order}}", amount = "{{amount}}", tags = "{{tags}}" }}
parameters.order = {{ description = "Its number." }}
parameters.amount = {{ type = "number" }}
parameters.tags = {{ array = true }}
"""
        each = call("for_each", tool="file_claim", sql="SELECT *, ['a', 'b'] AS tags FROM refunds")
        thread = await propose(office, [("007", 10.5), ("008", 3)], each, top=declared)
        await thread.says("All done.")
    sent = [(job["order"], job["amount"], job["tags"]) for job in ci.jobs]
    assert sent == [("007", 10.5, ["a", "b"]), ("008", 3, ["a", "b"])]


async def test_each_row_of_an_mcp_tool_asks_its_own_question(office):
    each = call("for_each", tool="trips__book", sql="SELECT unnest(['Oslo', 'Rome']) AS city")
    await open_office(office, each, mode="auto", top=stdio("trips", SDK))
    thread = await office.ask()
    await thread.click(await thread.card(), "Approve")
    for city in ("Oslo", "Rome"):
        await thread.click(await thread.says(f"go to {city}"), "Decline")
    await thread.says("All done.")
    assert (outcomes(thread), len(thread.every_card)) == (["done", "done"], 1)
