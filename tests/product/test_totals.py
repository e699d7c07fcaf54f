"""Rules that remember."""

import asyncio
import json
import random
import re
from decimal import Decimal

import pytest

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.slack import Hang, text_of
from tests.support.desk import LIMIT, configure, open_desk, outcome, pay
from tests.support.process import eventually
from tests.support.team import ANA, BEN, CY, DEV, OPS, done

REFUSING = LIMIT.replace('mode = "ask"', 'mode = "off"')


async def asks(team, *steps, **options):
    return (await outcome(team, *steps, **options))[1] is not None


def grounds(team):
    rows = team.query("SELECT grounds FROM calls WHERE risk IS NOT NULL ORDER BY proposed_at")
    return [json.loads(each) if isinstance(each, str) else each for (each,) in rows]


@pytest.mark.quick
@pytest.mark.databases
async def test_a_total_holds_across_threads_channels_and_restarts(office):
    await open_desk(office, LIMIT)
    assert not await asks(office, pay(300))
    assert not await asks(office, pay("200.00", " ACME"), channel=DEV, user=CY)
    assert not await asks(office, pay(500, "other"))
    await office.restart()

    thread, card = await outcome(office, pay(120))
    assert "$620 for this customer in 24 hours" in text_of(card)
    rule = "Rule daily-limit: Refunds over $500 a day for one customer need Finance."
    assert rule in text_of(card)
    await thread.click(card, "Approve", user=BEN)
    assert rule in text_of(await thread.says("All done."))
    assert rule in office.model.requests[-1].results[0].text

    first, *_, last = grounds(office)
    assert (first["decision"], first["mode"], first["source"]) == ("run", "allow", "defaults")
    assert (last["decision"], last["rule"], last["approvers"]) == ("ask", "daily-limit", [BEN])
    assert last["totals"] == {"refunded": "620"} and last["config"] == first["config"] != ""
    assert "daily-limit" in (await office.command("audit", "list", "--json"))[1]


async def test_the_calls_of_one_reply_add_up(office):
    await open_desk(office, LIMIT)
    thread, _ = await outcome(office, ScriptedReply(*[pay(100, how=str(n)) for n in range(7)]))
    await thread.cards(2)
    assert len(office.effects()) == 5


async def test_reads_that_are_counted_do_not_run_side_by_side(office):
    config = """
        [totals.reads]
        tool = "read_*"
        per = "user.id"
        window = "1h"
        [[defaults.rules]]
        tool = "read_*"
        when = "totals.reads > 2"
        mode = "ask"
    """
    await open_desk(office, config)
    _, card = await outcome(office, ScriptedReply(*[call("read_item", name=n) for n in "abc"]))
    assert "3 calls for this person in 1 hour" in text_of(card) and len(office.effects()) == 2
    assert not await asks(office, call("read_item", name="d"), user=CY)


async def test_cents_add_up_exactly_and_no_amount_makes_room(office):
    await open_desk(office, LIMIT.replace("> 500", "> 0.3"))
    assert not await asks(office, pay(0.1), pay(-5), pay(0.2))
    assert await asks(office, pay(0.01))


async def test_only_what_may_have_had_an_effect_counts(office):
    await open_desk(office, LIMIT)
    assert not await asks(office, pay(500, how="badly"))
    waiting, confirmation = await outcome(office, pay(500, how="carefully"))
    doubtful, _ = await outcome(office, pay(400, how="blindly"))
    assert "$600 for" in text_of((await outcome(office, pay(200)))[1])

    await doubtful.click(await doubtful.offers("It didn't"), "It didn't")
    await doubtful.says("It didn't happen")
    await waiting.click(confirmation, "Approve")
    await waiting.says("All done.")
    assert "$501 for" in text_of((await outcome(office, pay(1)))[1])


async def test_it_is_read_again_when_an_approved_call_starts(office):
    await open_desk(office, LIMIT, mode="auto")
    first, first_card = await outcome(office, pay(300))
    second, second_card = await outcome(office, pay(300))
    await first.click(first_card, "Approve")
    await first.says("All done.")
    await second.click(second_card, "Approve")
    await office.hint(ANA, "can decide on this")
    assert "$600 for" in text_of(await second.says("Finance")) and len(office.effects()) == 1
    await second.click(second.now(second_card), "Approve", user=BEN)
    await second.says("All done.")


async def test_a_new_total_starts_from_the_record_and_outlives_a_purge(office):
    await open_desk(office)
    assert not await asks(office, pay(450, "Maya Chen"), pay(450, "Maya Chen", how="badly"))
    configure(office, LIMIT)
    await office.restart()
    await office.idle()
    assert (await office.command("purge", "--person", ANA, "--yes"))[0] == 0
    await office.restart()
    assert "maya" not in str(office.query("SELECT * FROM ledger")).lower()
    assert "$510 for" in text_of((await outcome(office, pay(60, "Maya Chen")))[1])

    office.execute("UPDATE ledger SET at = '2020-01-01 00:00:00'")
    assert not await asks(office, pay(60, "Maya Chen"))


@pytest.mark.parametrize("when", ["when", "# when"], ids=["some calls", "every call"])
async def test_a_rule_that_refuses_is_named(office, when):
    await open_desk(office, REFUSING.replace("when", when))
    thread, _ = await outcome(office, pay("5000.01"))
    for told in (text_of(thread.posts[-1]), office.model.requests[-1].results[0].text):
        assert "The rule daily-limit does not allow it. Refunds over $500" in told
        assert "turned off" not in told


async def test_a_call_that_cannot_be_counted_is_not_blamed_on_the_settings(office):
    await open_desk(office, LIMIT.replace("args.amount", "args.how"))
    for step in (pay(1), pay(1, how="1e999")):
        thread, _ = await outcome(office, step)
        receipt = text_of(thread.posts[-1])
        assert "missing or unusable" in receipt and "fault" not in receipt
        assert "totals.refunded" in office.model.requests[-1].results[0].text
    assert office.effects() == []


async def test_a_shadow_rule_only_records(office):
    broken = '[[defaults.rules]]\ntool = "note"\nwhen = "args.nope"\nshadow = true\n'
    await open_desk(office, f"{REFUSING}shadow = true\n{broken}")
    assert not await asks(office, pay(400), pay(400), call("note", text="a"))
    within, over, note = grounds(office)
    assert len(office.effects()) == 3 and within["shadow"] is None
    assert (over["decision"], over["rule"]) == ("run", None)
    assert (over["shadow"]["decision"], over["shadow"]["rule"]) == ("refuse", "daily-limit")
    assert note["shadow"]["decision"] == "refuse"


@pytest.mark.databases("postgres")
@pytest.mark.parametrize("seed", [1, 2])
async def test_no_race_on_two_replicas_passes_a_total(office, seed):
    def respond(request):
        customer, amount, how = re.search(r"pay (\w+) (\S+) (\w+)", request.text).groups()
        return done() if request.results else pay(amount, customer, how=how)

    await open_desk(office, REFUSING)
    await office.add_replica()
    office.model.respond, chance = respond, random.Random(seed)
    for _ in range(40):
        amount, how = chance.randrange(5_000, 20_000) / 100, chance.choice(["well"] * 3 + ["badly"])
        user, channel = chance.choice([ANA, BEN, CY]), chance.choice([OPS, DEV])
        await office.ask(f"pay {chance.choice('abc')} {amount} {how}", user=user, channel=channel)
    finished = "SELECT 1 FROM runs WHERE stop_reason = 'done'"
    await eventually(lambda: len(office.query(finished)) == 40, timeout=90)
    for customer in "abc":
        paid = sum(Decimal(e["amount"]) for e in office.effects() if e["customer"] == customer)
        assert 0 < paid <= 500
    assert office.query("SELECT 1 FROM calls WHERE state = 'refused'")


async def test_a_name_that_looks_the_same_shares_the_total(office):
    await open_desk(office, LIMIT)
    assert not await asks(office, pay(300, "Jos\u00e9"))
    assert await asks(office, pay(300, "\uff2aose\u0301\u200b"))


async def test_nobody_approves_on_a_total_that_has_since_gone_up(office):
    await open_desk(office, LIMIT)
    first, first_card = await outcome(office, pay(600))
    second, second_card = await outcome(office, pay(600))
    await first.click(first_card, "Approve", user=BEN)
    await first.says("All done.")
    await office.idle()
    office.slack.fail("chat.update", slow := Hang(until=asyncio.Event()))
    await second.click(second_card, "Approve", user=BEN)
    await slow.reached.wait()
    await second.click(second_card, "Approve", user=BEN)  # It still shows the old total.
    await office.slack.acked()
    await eventually(lambda: not office.query("SELECT 1 FROM inbox WHERE state = 'unread'"))
    assert office.query("SELECT 1 FROM waits WHERE state = 'open'")
    slow.until.set()
    await office.hint(BEN, "The total has gone up")
    card = await second.says("$1,200 for")
    await office.idle()
    assert len(office.effects()) == 1
    await second.click(card, "Approve", user=BEN)
    await second.says("All done.")
