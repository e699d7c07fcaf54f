"""Several people with different rights in one thread."""

import json

import pytest

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.slack import text_of
from tests.support.team import ADMIN, ANA, BEN, CY, DEE, ELI, Slow, done

DEPLOY, REFUND = call("deploy", service="api"), call("refund", amount=50)
TWO = f'[channels.C0OPS]\napprovers = ["{BEN}", "{CY}"]\nquorum = 2\nself_approval = false\n'
FINANCE = '[channels.C0OPS]\napprovers = ["S0FIN"]\nquorum = 2\n'
WHOAMI = """

@tool(risk="write")
async def reset_password(ctx: ToolContext) -> str:
    "Reset the requester's password."
    seen = {name: getattr(ctx, name, None) for name in ("requesters", "approvers", "thread")}
    await perform("reset_password", ctx, **seen)
    return "reset"
"""


async def entries(team, kind):
    code, output = await team.command("audit", "list", "--kind", kind, "--json")
    assert code == 0, output
    return json.loads(output)


async def edited_to_five(office, *steps):
    await office.start_with(TWO, REFUND, *steps)
    thread = await office.ask("refund $50")
    first = await thread.card()
    await thread.edit(first, {"amount": "5"})
    await thread.settled(first)
    card = await thread.card()
    await thread.click(card, "Approve", user=BEN)
    await thread.says(f"So far approved by <@{BEN}>")
    return thread, card


@pytest.mark.quick
async def test_an_edit_and_its_signature_outlast_the_model_repeating_its_own_call(office):
    thread, card = await edited_to_five(office, REFUND)
    await thread.reply("thanks Ben")
    told = await office.asked_model(2)
    await office.idle()
    assert [post["ts"] for post in thread.offering("Approve")] == [card["ts"]]
    assert 'It became {"amount": 5.0}' in told.results[0].text
    assert f'"Ben Okafor" ({BEN}) signed' in told.new_text

    await thread.click(card, "Approve", user=CY)
    await thread.says("All done.")
    assert [effect["amount"] for effect in office.effects()] == [5]
    assert f'"Cy" ({CY}) approved your refund call' in office.model.requests[-1].new_text


async def test_a_call_that_goes_back_to_the_old_value_says_so(office):
    thread, card = await edited_to_five(office, REFUND)
    await thread.click(card, "Approve", user=CY)
    await office.asked_model(2)
    again = await thread.says("goes back")
    assert f"what <@{ANA}> had changed:* *Amount*" in text_of(again)
    assert "$50.00" in again["text"]


@pytest.mark.quick
async def test_each_person_who_asked_is_on_the_card_and_needs_their_own_approver(office):
    with (office.folder / "ops_tools.py").open("a") as tools:
        tools.write(WHOAMI)
    config = '[channels.C0OPS]\napprovers_from = "ops_tools.py:manager"\n'
    await office.start_with(config, slow := Slow(done()), call("reset_password"))
    thread = await office.ask("what is the wifi called?")
    await office.asked_model(1)
    his = await thread.mention("reset my password", user=CY)
    await office.slack.acked()
    slow.go()
    card = await thread.card()
    assert f"<@{CY}> added:" in text_of(card) and "reset my password" in text_of(card)
    assert f"The tool acts for <@{ANA}>" in text_of(card)
    assert f"Tools still act for {ANA}" in office.model.requests[1].new_text

    await thread.click(card, "Approve", user=DEE)
    await thread.says(f"So far approved by <@{DEE}>")
    assert office.effects() == []
    await thread.click(card, "Approve", user=ELI)
    assert f"for <@{ANA}>, asked by <@{ANA}>, <@{CY}>" in text_of(await thread.says("All done."))
    (effect,) = office.effects()
    assert (effect["by"], effect["thread"]) == (ANA, thread.ts)
    assert (effect["requesters"], effect["approvers"]) == ([ANA, CY], [DEE, ELI])
    (started,) = [entry["data"] for entry in await entries(office, "call_started")]
    assert (started["asked_by"], started["acts_for"]) == ([ANA, CY], ANA)
    assert (started["messages"], started["approvers"]) == ([thread.ts, his], [DEE, ELI])


async def test_an_approver_who_edits_needs_no_approver_of_their_own(office):
    await office.start_with('[channels.C0OPS]\napprovers_from = "ops_tools.py:manager"\n', REFUND)
    thread = await office.ask()
    await thread.edit(await thread.card(), {"amount": "5"}, user=DEE)
    await thread.says("All done.")
    assert [effect["amount"] for effect in office.effects()] == [5]


@pytest.mark.parametrize("user", [BEN, ANA])
async def test_a_new_card_quotes_the_messages_that_led_to_it(office, user):
    await office.start_with("", REFUND, call("refund", amount=7))
    thread = await office.ask("refund $50 on order 1")
    first = await thread.card()
    await thread.mention("make that $7 on order 2", user=user)
    await thread.settled(first)
    shown = text_of(await thread.card())
    assert shown.index(f"<@{user}> added:") < shown.index("make that $7 on order 2")
    assert ("The tool acts for" in shown) == (user == BEN)


async def test_a_long_exchange_still_shows_everyone_who_asked(office):
    await office.start_with("", slow := Slow(done()), DEPLOY)
    thread = await office.ask("first words")
    await office.asked_model(1)
    await thread.mention("words of Ben's", user=BEN)
    for number in range(8):
        await thread.mention(f"remark {number}")
    await office.slack.acked()
    slow.go()
    shown = text_of(await thread.card())
    assert all(each in shown for each in ("first words", "of Ben's", "remark 7", "3 more messages"))


@pytest.mark.parametrize("approvers", [f'"{BEN}", "{CY}"', '"S0FIN"'])
async def test_an_edit_that_would_leave_nobody_to_approve_is_refused(office, approvers):
    office.slack.add_group("S0FIN", "finance", [BEN, CY])
    office.approving_groups = {"S0FIN"}
    await office.start_with(TWO.replace(f'"{BEN}", "{CY}"', approvers), REFUND)
    thread = await office.ask()
    card = await thread.card()
    await thread.click(card, "Edit", user=BEN)
    await office.hint(BEN, "you count as asking")
    assert office.slack.modal(BEN) is None
    for user in (BEN, CY):
        await thread.click(card, "Approve", user=user)
    await thread.says("All done.")
    assert [effect["amount"] for effect in office.effects()] == [50]


async def test_an_answer_that_would_leave_nobody_to_approve_is_refused(office):
    await office.start_with(TWO, call("ask_user", question="Which?", options=["A", "B"]), DEPLOY)
    thread = await office.ask()
    question = await thread.offers("A")
    await thread.click(question, "A", user=BEN)
    await office.hint(BEN, "you count as asking")
    await thread.click(question, "B", user=DEE)  # She is no approver, so she may.
    assert f"<@{DEE}> answered:" in text_of(await thread.card())


async def test_a_dead_end_names_its_cause_and_the_way_out(office):
    await office.start_with(TWO, REFUND, call("refund", amount=7))
    thread = await office.ask()
    await thread.card()
    await thread.mention("make it $7", user=BEN)
    said = text_of(await thread.says("nobody can approve"))
    assert f"needs approval from <@{BEN}>, who took part in asking" in said
    assert "ask in a new thread" in said


@pytest.mark.parametrize("words", ["never mind", "why does this need approval?", "sí"])
async def test_words_under_a_card_that_change_nothing_get_one_line(office, words):
    await office.start_with("", DEPLOY, DEPLOY)
    thread = await office.ask()
    card = await thread.card()
    await thread.reply(words)
    line = text_of(await thread.says("is still open"))
    assert "*Approve* or *Deny*" in line and "`!stop`" in line
    await office.idle()
    assert len(thread.saying("is still open")) == 1
    assert [post["ts"] for post in thread.offering("Approve")] == [card["ts"]]


async def test_approve_all_goes_once_one_of_its_cards_is_edited(office):
    await office.start_with(
        f'[channels.C0OPS]\napprovers = ["{BEN}"]\n', ScriptedReply(REFUND, DEPLOY)
    )
    thread = await office.ask()
    both = await thread.offers("Approve all")
    await thread.edit(thread.offering("Approve")[0], {"amount": "5"})
    assert "one by one" in await thread.settled(both)
    for card in await thread.cards(2):
        await thread.click(card, "Approve", user=BEN)
    await thread.says("All done.")
    assert [effect.get("amount") for effect in office.effects()] == [5, None]


@pytest.mark.parametrize("how", ["leaves the group", "is deactivated"])
async def test_a_signature_lapses_when_its_signer_is_no_longer_an_approver(office, how):
    office.slack.add_group("S0FIN", "finance", [BEN, CY, DEE])
    office.approving_groups = {"S0FIN"}
    await office.start_with(FINANCE, DEPLOY)
    thread = await office.ask()
    card = await thread.card()
    await thread.click(card, "Approve", user=BEN)
    await thread.says(f"So far approved by <@{BEN}>")
    await office.idle()
    if how == "is deactivated":
        office.slack.add_user(BEN, "Ben Okafor", deleted=True)
    else:
        office.slack.add_group("S0FIN", "finance", [CY, DEE])
    await thread.click(card, "Approve", user=CY)
    await office.idle()
    assert office.effects() == []
    assert f"So far approved by <@{CY}>" in text_of(thread.now(card))

    await thread.click(card, "Approve", user=DEE)
    assert f"approved by <@{CY}>, <@{DEE}>" in text_of(await thread.says("All done."))
    assert f"*Approved* by <@{CY}>, <@{DEE}>" in await thread.settled(card)
    assert [each["data"]["decided_by"] for each in await entries(office, "call_settled")] == [
        [CY, DEE]
    ]
    assert [each["actor"] for each in await entries(office, "signature_lapsed")] == [BEN]


async def test_an_approval_that_waits_its_turn_is_checked_again_before_it_runs(office):
    config = f'[channels.C0OPS]\napprovers = ["{BEN}", "{CY}"]\n'
    await office.start_with(config, ScriptedReply(REFUND, DEPLOY))
    thread = await office.ask()
    first, second = await thread.cards(2)
    await thread.click(second, "Approve", user=BEN)
    await thread.settled(second)
    await office.idle()
    office.slack.add_user(BEN, "Ben Okafor", deleted=True)
    await thread.click(first, "Approve", user=CY)
    await office.idle()
    assert [effect["tool"] for effect in office.effects()] == ["refund"]
    assert "Deploy" in (await thread.card())["text"]


async def test_nothing_runs_for_a_deactivated_requester(office):
    await office.start_with(f'[channels.C0OPS]\napprovers = ["{BEN}"]\n', DEPLOY)
    thread = await office.ask()
    card = await thread.card()
    office.slack.add_user(ANA, "Ana Silva", deleted=True)
    await thread.click(card, "Approve", user=BEN)
    assert "Ana Silva has been deactivated" in await thread.settled(card)
    await office.idle()
    assert office.effects() == []


async def test_nor_does_a_call_that_needs_no_card(office):
    question = call("ask_user", question="Which?", options=["A", "B"])
    await office.start_with("", question, call("note", text="x"))
    thread = await office.ask()
    asked = await thread.offers("A")
    office.slack.add_user(ANA, "Ana Silva", deleted=True)
    await thread.click(asked, "A", user=ADMIN)
    await thread.says("All done.")
    assert office.effects() == []


async def test_in_a_dm_each_reply_is_where_the_person_is_looking(office):
    await office.start_with("", DEPLOY, DEPLOY)
    first = await office.dm("deploy the api")
    card = await first.card()
    await (await office.dm("!status")).says("Waiting for approval")
    later = await office.dm("is it safe?")
    assert first.ts.replace(".", "") in text_of(await later.says("is still open"))
    assert later.ts.replace(".", "") in text_of(await first.says("This goes on under"))
    await first.click(card, "Approve")
    await later.says("All done.")
    assert "*Approved*" in await first.settled(card)


async def test_an_edit_outlasts_an_expiry_and_a_remark(office):
    refund = call("refund", amount=50)
    await office.start_with(TWO, refund, refund)
    thread = await office.ask("refund $50")
    await thread.edit(first := await thread.card(), {"amount": "5"})
    await thread.settled(first)
    await thread.card()
    await office.expire_waits()
    await thread.click(await thread.offers("Ask again"), "Ask again")
    await thread.click(card := await thread.card(), "Approve", user=BEN)
    await thread.reply("thanks Ben")
    await thread.says("still open")
    await thread.click(card, "Approve", user=CY)
    await thread.says("All done.")
    assert [effect["amount"] for effect in office.effects()] == [5]
    assert f"{ANA} edited this call" in office.model.requests[-1].text


async def test_an_edit_is_no_signature_on_a_card_that_is_asked_again(office):
    config = f'[channels.C0OPS]\napprovers = ["{BEN}", "{CY}"]\nquorum = 2\n'
    await office.start_with(config, call("refund", amount=50))
    thread = await office.ask("refund $50")
    await thread.edit(first := await thread.card(), {"amount": "5"}, user=BEN)
    await thread.settled(first)
    await thread.card()
    await office.expire_waits()
    await thread.click(await thread.offers("Ask again"), "Ask again")
    await thread.click(await thread.card(), "Approve", user=CY)
    await office.idle()
    assert office.effects() == [] and thread.offering("Approve")


async def test_an_editor_is_still_no_asker_once_the_run_is_continued(office):
    config = '[channels.C0OPS]\napprovers_from = "ops_tools.py:manager"\n'
    await office.start_with(config, call("refund", amount=50), call("deploy", service="api"))
    thread = await office.ask("refund $50")
    await thread.edit(await thread.card(), {"amount": "5"}, user=DEE)
    await office.started("refund")
    await office.expire_waits()
    await thread.click(await thread.offers("Ask again"), "Ask again")
    await thread.click(await thread.card(), "Approve", user=DEE)
    await office.started("deploy")


async def test_a_requester_is_told_once_that_a_crowd_makes_their_words_go_unheard(office):
    await office.start_with(TWO, call("deploy", service="api"))
    thread = await office.ask()
    await thread.card()
    await thread.reply("looking", user=BEN)
    await thread.reply("never mind")
    await office.hint(ANA, "The card is still open")
    await thread.reply("I mean it")
    await office.idle()
    assert len(office.slack.ephemerals) == 1


async def test_nor_does_a_read_run_for_a_deactivated_requester(office):
    question = call("ask_user", question="Which?", options=["A", "B"])
    await office.start_with("", question, call("read_item", name="x"))
    thread = await office.ask()
    asked = await thread.offers("A")
    office.slack.deactivate(ANA)
    await thread.click(asked, "A", user=BEN)
    await thread.says("All done.")
    assert office.effects() == []
