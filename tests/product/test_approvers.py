"""Named approvers, and the config's ways of naming people."""

import pytest

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import Error, buttons, text_of
from tests.support.team import ADMIN, ANA, BEN, CY, DEE, OPS, done

TWO_OTHERS = """
[channels.C0OPS]
approvers = ["u0ana", "Ben@Example.com", "@Finance"]
quorum = 2
self_approval = false
"""


@pytest.fixture
async def finance(office):
    office.slack.add_user(BEN, "Ben", email="ben@example.com")
    office.slack.add_group("S0FIN", "finance", [CY])
    office.approving_groups = {"S0FIN"}
    office.configure(TWO_OTHERS)
    office.model.script(call("deploy", service="api"), done())
    await office.start()
    return office


@pytest.mark.quick
async def test_it_takes_two_different_approvers_who_did_not_ask(finance):
    thread = await finance.ask()
    card = await thread.card()
    assert card["text"].startswith(f"<@{BEN}>, <!subteam^S0FIN>, approve this?")
    for user in (ANA, DEE, BEN, BEN):
        await thread.click(card, "Approve", user=user)
    await finance.hint(ANA, "someone else has to decide")
    await finance.hint(DEE, "can decide on this")
    await finance.hint(BEN, "already approved")
    await finance.idle()
    assert finance.effects() == []
    assert f"So far approved by <@{BEN}>" in text_of(thread.now(card))

    await thread.click(card, "Approve", user=CY)
    assert f"approved by <@{BEN}>, <@{CY}>" in text_of(await thread.says("All done."))
    assert len(finance.effects()) == 1


async def test_one_deny_ends_it(finance):
    thread = await finance.ask()
    card = await thread.card()
    await thread.click(card, "Approve", user=BEN)
    await thread.click(card, "Deny", user=CY)
    assert text_of(await thread.says("All done.")).endswith(f", denied by <@{CY}>")
    assert finance.effects() == []


async def test_a_group_is_checked_at_the_click(finance):
    thread = await finance.ask()
    card = await thread.card()
    finance.slack.fail("usergroups.users.list", Error("plan_upgrade_required"))
    await thread.click(card, "Deny", user=CY)
    await finance.hint(CY, "couldn't check")
    finance.slack.add_group("S0FIN", "finance", [DEE])
    await thread.click(card, "Deny", user=CY)
    await finance.hint(CY, "can decide on this")
    assert buttons(thread.now(card))


@pytest.mark.parametrize(
    ("member", "words"), [("@finnance", '"@finance"'), ("bne@example.com", "nobody in Slack")]
)
async def test_an_unknown_handle_or_email_stops_start_up(office, member, words):
    office.slack.add_group("S0FIN", "finance", [CY])
    office.configure(f'[channels.C0OPS]\napprovers = ["{member}"]\n')
    code, output = await office.command("run", "--port", "0")
    assert code == 1
    assert "channels.C0OPS.approvers" in output
    assert words in output


@pytest.mark.parametrize("transport", ["socket", "http"])
async def test_people_can_see_what_the_bot_may_do(office, transport):
    office.transport = transport
    await office.start()
    assert await office.slack.command(ANA, OPS, "/sayso tools")
    assert "*Deploy* · asks first" in text_of(office.slack.ephemerals[-1])
    await office.slack.open_home(ANA)
    home = await office.slack.until(lambda: office.slack.homes.get(ANA))
    assert await office.slack.click(ANA, home, "See my tools")
    assert "*Read item* · runs" in text_of(office.slack.modal(ANA))


async def test_a_channel_without_tools_hears_once_how_to_turn_them_on(office):
    office.configure(defaults="")
    office.model.script(done("First."), done("Second."))
    await office.start()
    thread = await office.ask()
    await thread.says("First.")
    await thread.reply("and again")
    await thread.says("Second.")
    assert len(thread.saying("An admin can turn some on")) == 1
    assert await thread.slack.command(ADMIN, OPS, "/sayso tools")
    assert "[channels.C0OPS]" in text_of(thread.slack.ephemerals[-1])
