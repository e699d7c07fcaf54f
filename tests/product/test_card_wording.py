"""What an approver reads on a card, before and after the decision."""

import pytest

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.slack import buttons, text_of
from tests.support.team import ADMIN, ANA, BEN, CY, OPS, done, think

TOOLS = '''

from decimal import Decimal
from typing import Annotated

from pydantic import Field


@tool(risk="write")
async def grant_access(
    person: str,
    systems: list[str],
    ctx: ToolContext,
    ttl: Annotated[float, Field(title="Hours")] = 8.0,
) -> str:
    """Let someone in."""
    return "granted"


@tool(risk="write")
async def order_parts(lines: list[dict], spares: list[dict], ctx: ToolContext) -> str:
    """Order parts."""
    return "ordered"


@tool(risk="write", describe=lambda amount: f"Pay ${amount}")
async def pay(amount: Decimal, ctx: ToolContext, units: int = 1) -> str:
    """Pay a bill."""
    await perform("pay", ctx, amount=str(amount), units=units)
    if str(amount) == "666":
        raise TimeoutError
    return "paid"
'''


@pytest.fixture
def propose(office):
    async def propose(*calls, config=""):
        with (office.folder / "ops_tools.py").open("a") as tools:
            tools.write(TOOLS)
        await office.start_with(config, ScriptedReply(think(), *calls))
        return await office.ask("please see to it")

    return propose


async def modal(thread, message, label, user=ANA):
    await thread.click(message, label, user=user)
    return await thread.slack.until(lambda: thread.slack.modal(user))


@pytest.mark.quick
async def test_a_card_says_what_to_what_who_asked_and_why_it_asks(propose):
    thread = await propose(call("grant_access", person=BEN, systems=["vpn", "wiki"]))
    card = await thread.card()

    assert text_of(card).split("\n")[:-4] == [
        "Grant access",
        "Let someone in.",
        f"Person: Ben Okafor ({BEN})",
        "Systems: ",
        "vpn",
        "wiki",
        "Hours: 8",
        f"<@{ANA}> asked:",
        "please see to it",
        "My reason:",
        "This is the next step.",
        f"It changes something, so it needs approval here. <@{ANA}>, do you approve?",
    ]
    *plain, menu = next(b for b in card["blocks"] if b["type"] == "actions")["elements"]
    assert [each["text"]["text"] for each in plain] == ["Approve", "Deny", "Edit"]
    meanings = {each["text"]["text"]: each["description"]["text"] for each in menu["options"]}
    assert "with any values, in this thread" in meanings["Approve for this thread"]
    assert BEN not in {ping.target for ping in thread.slack.pings}

    await thread.click(card, "Approve")
    line = "Grant access (person: Ben Okafor, systems: vpn, wiki, hours: 8)"
    assert (await thread.settled(card)).startswith(line)
    assert line in text_of(await thread.says("All done."))


async def test_records_are_a_table_and_a_second_list_of_them_is_still_whole(propose):
    lines = [{"part": "bolt", "count": 12}, {"part": "", "count": "12"}]
    thread = await propose(call("order_parts", lines=lines, spares=[{"part": "nut"}]))
    card = await thread.card()

    assert 'Lines:\nPart | Count\nbolt | 12\n"" | "12"\n' in text_of(card)
    assert '[{"part": "nut"}]' in text_of(card)
    assert '"part": "bolt"' in text_of(await modal(thread, card, "Show details"))


async def test_an_edit_takes_money_as_typed_and_shows_old_beside_new(propose):
    thread = await propose(
        call("pay", amount="50"), config=f'[channels.{OPS}]\napprovers = ["{BEN}"]\n'
    )
    first = await thread.card()
    assert text_of(first).partition("Expires")[0].count("50") == 1  # A time can hold a 50 too.

    await thread.edit(first, {"amount": "$12.10", "units": "1,200"})

    assert "50" not in await thread.settled(first)
    second = await thread.says("Pay $12.10")
    assert "Amount: 12.10 (was 50)\nUnits: 1200 (was 1)" in text_of(second)
    await thread.click(second, "Approve", user=BEN)
    await thread.says("All done.")
    [paid] = thread.team.effects("pay")
    assert (paid["amount"], paid["units"]) == ("12.10", 1200)


async def test_a_settled_card_is_two_lines_with_the_rest_a_click_away(propose):
    thread = await propose(call("pay", amount="50", units=3))
    card = await thread.card()
    await thread.click(card, "Deny")
    await thread.settled(card)

    settled = thread.now(card)
    assert (len(settled["blocks"]), buttons(settled)) == (2, ["Details"])
    details = text_of(await modal(thread, settled, "Details", user=CY))
    for words in ["Amount: 50", "Units: 3", "please see to it", "Tool: `pay`", "Denied"]:
        assert words in details


async def test_an_approved_card_says_that_it_waits_for_the_one_above(propose):
    thread = await propose(call("pay", amount="1"), call("deploy", service="api"))
    first, second = await thread.cards(2)

    await thread.click(second, "Approve")
    assert "It runs once the request above is decided." in await thread.settled(second)
    await thread.click(first, "Approve")
    await thread.says("All done.")
    await thread.team.idle()
    assert "It runs once" not in text_of(thread.now(second))


async def test_an_approved_card_says_that_it_waits_for_a_resume(propose):
    thread = await propose(call("pay", amount="1"))
    card = await thread.card()
    await thread.slack.command(ADMIN, OPS, "/sayso pause")

    await thread.click(card, "Approve")

    assert "once an admin resumes me" in await thread.settled(card)
    assert thread.team.effects() == []


async def test_what_an_approved_card_waits_for_is_kept_up_to_date(propose):
    thread = await propose(call("pay", amount="1"), call("deploy", service="api"))
    first, second = await thread.cards(2)
    await thread.slack.command(ADMIN, OPS, "/sayso pause")
    await thread.click(second, "Approve")
    assert "once the request above" in await thread.settled(second)

    await thread.click(first, "Deny")

    assert (await thread.says("once an admin resumes me"))["ts"] == second["ts"]


@pytest.mark.parametrize(("amount", "units"), [("12", 12), ("12.50", 1)])
async def test_a_value_is_not_hidden_by_its_like_in_the_headline(propose, amount, units):
    thread = await propose(call("pay", amount=amount, units=units))

    assert f"Units: {units}" in text_of(await thread.card())


async def test_long_texts_leave_the_amount_in_the_line(propose):
    thread = await propose(call("grant_access", person="p" * 60, systems=["s" * 60], ttl=777))

    assert "hours: 777" in (await thread.card())["text"]


async def test_it_happened_does_not_let_a_grant_approve_the_retry(office, propose):
    thread = await propose(call("pay", amount="666"))
    card = await thread.card()
    office.model.script(ScriptedReply(think(), call("pay", amount="666.00")))
    await thread.click(card, "Approve for this thread")
    retry = await thread.says("An earlier attempt may have taken effect")

    await thread.click(await thread.offers("It happened"), "It happened")

    await thread.says("This may be a repeat.")
    await office.idle()
    assert "Approve" in buttons(thread.now(retry))
    assert len(office.effects()) == 1


async def test_a_grant_leaves_a_card_that_a_colleague_has_questioned(office, propose):
    thread = await propose(call("pay", amount="1"))
    card, large = await thread.card(), ScriptedReply(think(), call("pay", amount="700"))
    office.model.script(large, large)
    other = await office.ask()
    await other.card()
    await other.mention("wait, is that right?", user=BEN)
    await other.says("is still open")

    await thread.click(card, "Approve for an hour")

    await thread.says("All done.")
    await office.idle()
    assert other.offering("Approve") and len(office.effects()) == 1


async def test_a_grant_does_not_undo_an_edit(office, propose):
    thread = await propose(call("pay", amount="500"))
    card = await thread.card()
    office.model.script(*(ScriptedReply(think(), call("pay", amount=n)) for n in ("2", "500")))
    await thread.edit(card, {"amount": "5"})
    await thread.says("Pay $2")

    await thread.click(await thread.card(), "Approve for this thread")

    assert "Approve" in buttons(await thread.says("This goes back to"))
    assert [each["amount"] for each in office.effects()] == ["5", "2"]


async def test_a_grant_settles_the_open_cards_that_it_covers_and_no_others(office, propose):
    pay, deploy = call("pay", amount="1"), call("deploy", service="api")
    thread = await propose(pay, call("pay", amount="2"), deploy)
    first, second, other_tool = await thread.cards(3)
    elsewhere = {}
    for user in (ANA, BEN):
        office.model.script(ScriptedReply(think(), call("pay", amount="3")))
        there = await office.ask(user=user)
        elsewhere[user] = there, await there.card()

    await thread.click(first, "Approve for an hour")

    assert "in this channel, for an hour" in await thread.settled(first)
    assert "A standing approval covered it." in await thread.settled(second)
    await elsewhere[ANA][0].says("All done.")
    await office.idle()
    assert sorted(each["amount"] for each in office.effects()) == ["1", "2", "3"]
    assert "Approve" in buttons(thread.now(other_tool))
    assert elsewhere[BEN][0].offering("Approve")


@pytest.mark.parametrize(
    ("label", "told"), [("Edit", "can edit it"), ("Deny with a reason", "can decide on this")]
)
async def test_a_bystander_is_told_before_filling_in_a_form(propose, label, told):
    thread = await propose(call("pay", amount="1"))

    await thread.click(await thread.card(), label, user=CY)

    await thread.team.hint(CY, told)
    assert thread.slack.modal(CY) is None


async def test_a_refusal_has_its_reason_in_the_receipt(propose):
    rule = f'[[channels.{OPS}.rules]]\ntool = "pay"\nusers = ["{BEN}"]\n'
    thread = await propose(call("pay", amount="1"), config=rule)

    *_, line = text_of(await thread.says("All done.")).split("\n")

    assert line.startswith(":no_entry_sign: Refused: *Pay (amount: 1, units: 1)*.")
    assert line.endswith("Someone who asked for this may not use this tool here.")


@pytest.mark.parametrize(
    ("label", "found", "asks_again"),
    [("It happened", "It did take effect.", True), ("It didn't", "It did not take effect.", False)],
)
async def test_an_approver_records_what_became_of_an_unknown_outcome(
    office, label, found, asks_again
):
    await office.start_with(
        "", ScriptedReply(think(), call("note", text="explode")), done("I tried.")
    )
    thread = await office.ask()
    await thread.says("I tried.")
    [doubt] = thread.saying("I can't tell whether this happened")

    await thread.click(doubt, label, user=CY)
    await office.hint(CY, "can record what happened")
    await thread.click(doubt, label)
    assert f"<@{ANA}> checked" in await thread.settled(doubt)
    await thread.click(doubt, "It happened", user=ADMIN)
    await office.hint(ADMIN, "already on record")
    assert office.query("SELECT actor FROM events WHERE kind = 'outcome_checked'") == [(ANA,)]

    office.model.script(ScriptedReply(think(), call("note", text="explode")))
    await thread.mention("do it again")
    assert found in str((await office.asked_model(3)).messages[-1])
    if asks_again:
        assert "This may be a repeat." in text_of(await thread.card())
    else:
        await office.started("note", times=2)


async def test_a_form_that_was_opened_is_still_judged_when_it_is_sent(office, propose):
    office.slack.add_group("S0FIN", "finance", [BEN, CY])
    office.approving_groups = {"S0FIN"}
    config = f'[channels.{OPS}]\napprovers = ["S0FIN"]\n'
    thread = await propose(call("pay", amount="1"), config=config)
    await modal(thread, await thread.card(), "Edit", user=BEN)
    office.slack.add_group("S0FIN", "finance", [CY])

    await office.slack.submit(BEN, {"amount": "900"})

    await office.hint(BEN, "can edit it")
    assert not thread.saying("900")
