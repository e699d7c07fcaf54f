"""Edits, grants, deciding several cards at once, and tools that ask."""

import pytest

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.slack import buttons, text_of
from tests.support.team import ANA, BEN, CY, DEE, DEV, data_in, done, think

DEPLOY = call("deploy", service="api")
FOR_THREAD, FOR_HOUR = "Approve for this thread", "Approve for an hour"


async def edit(thread, card, user, label, value):
    await thread.click(card, "Edit", user=user)
    modal = await thread.slack.until(lambda: thread.slack.modal(user))
    [block] = [b for b in modal["blocks"] if b.get("label", {}).get("text", "").lower() == label]
    return await thread.slack.submit(user, {block["block_id"]: value})


async def test_an_edit_counts_as_approval_and_the_model_gets_both_versions(team):
    team.model.script(DEPLOY, done())
    thread = await team.ask()
    card = await thread.card()
    await thread.click(card, "Edit", user=DEE)
    await team.hint(DEE, "can edit it")
    await edit(thread, card, ANA, "env", "staging")
    await thread.says("All done.")
    assert [effect["env"] for effect in team.effects()] == ["staging"]
    result = team.model.requests[1].results[0].text
    assert '"env": "production"' in result
    assert '"env": "staging"' in result


async def test_an_approver_who_edits_cannot_approve_and_voids_earlier_signatures(office):
    config = '[channels.C0OPS]\napprovers = ["U0BEN", "U0CY", "U0DEE"]\nquorum = 2\n'
    office.configure(config + "self_approval = false\n")
    office.model.script(DEPLOY, done())
    await office.start()
    thread = await office.ask()
    old = await thread.card()
    await thread.click(old, "Approve", user=CY)
    await edit(thread, old, BEN, "env", "staging")
    await thread.settled(old)
    new = await thread.card()

    await thread.click(old, "Approve", user=DEE)
    await office.hint(DEE, "edited")
    for user in (BEN, DEE):
        await thread.click(new, "Approve", user=user)
    await office.hint(BEN, "someone else has to decide")
    await office.idle()
    assert office.effects() == []
    await thread.click(new, "Approve", user=CY)
    await thread.says("All done.")
    assert [effect["env"] for effect in office.effects()] == ["staging"]


async def test_an_edit_goes_through_policy_again(office):
    rule = 'tool = "deploy"\nwhen = "args.service == \'db\'"\napprovers = ["U0BEN"]\n'
    office.configure(f"[[channels.C0OPS.rules]]\n{rule}")
    office.model.script(DEPLOY)
    await office.start()
    thread = await office.ask()
    old = await thread.card()
    await edit(thread, old, ANA, "service", "db")
    await thread.settled(old)
    assert (await thread.card())["text"].startswith(f"<@{BEN}>")
    assert office.effects() == []


@pytest.mark.quick
async def test_a_thread_grant_covers_only_its_holders_own_calls_there(team):
    team.model.script(DEPLOY, DEPLOY, done("Twice."), DEPLOY, DEPLOY)
    thread = await team.ask()
    await thread.click(await thread.card(), FOR_THREAD)
    await thread.says("Twice.")
    assert len(team.effects()) == 2
    await (await team.ask()).card()
    await thread.mention("again", user=BEN)
    await thread.card()
    assert len(team.effects()) == 2


async def test_an_hour_grant_covers_the_channel_until_it_ends(team):
    team.model.script(DEPLOY, done(), DEPLOY, done(), DEPLOY, DEPLOY)
    thread = await team.ask()
    await thread.click(await thread.card(), FOR_HOUR)
    await thread.says("All done.")
    await (await team.ask()).says("All done.")
    await (await team.ask(channel=DEV)).card()
    team.execute("UPDATE grants SET expires_at = given_at")
    await (await team.ask()).card()
    assert len(team.effects()) == 2


async def test_no_grant_is_offered_for_what_cannot_be_undone(team):
    team.model.script(ScriptedReply(think(), call("delete_item", name="x")))
    assert FOR_HOUR not in buttons(await (await team.ask()).card())


@pytest.mark.parametrize(("label", "ran"), [("Approve all", ["b", "c"]), ("Deny all", [])])
async def test_one_click_decides_the_cards_that_are_still_open(team, label, ran):
    team.model.script(ScriptedReply(*(call("deploy", service=name) for name in "abc")), done())
    thread = await team.ask()
    group = await thread.offers(label)
    await thread.click(thread.offering("Approve")[0], "Deny")
    await thread.click(group, label)
    await thread.says("All done.")
    await thread.settled(group)
    assert [effect["service"] for effect in team.effects()] == ran


@pytest.mark.quick
async def test_a_tool_can_ask_for_input_and_then_for_confirmation(office):
    office.configure('[channels.C0OPS]\ntools = { restart = "allow" }\n')
    office.model.script(call("restart"), done())
    await office.start()
    thread = await office.ask()
    await thread.says("Which host?")
    await office.restart()
    await thread.reply("db")
    card = await thread.card()
    assert "Twelve people are connected." in text_of(card)
    assert office.effects() == []
    await thread.click(card, "Approve")
    await thread.says("All done.")
    assert [effect["host"] for effect in office.effects()] == ["db"]
    assert data_in(office.model.requests[1].results[0]) == "restarted"


async def test_a_tool_that_was_stopped_while_asking_is_not_unknown(team):
    team.model.script(call("restart"))
    thread = await team.ask()
    await thread.click(await thread.card(), "Approve")
    question = await thread.says("Which host?")
    await thread.reply("!stop")
    assert "unknown" not in text_of(await thread.says("*Stopped*"))
    await thread.settled(question)
