"""Rules, the ceiling, and who a card waits for."""

import pytest

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.slack import Error, buttons, text_of
from tests.support.team import ANA, BEN, CY, DEE, GUEST, OPS, done

DEPLOY = call("deploy", service="api")


async def start(office, config, *steps):
    office.slack.add_group("S0FIN", "finance", [BEN, CY])
    office.approving_groups = {"S0FIN"}
    office.configure(config)
    office.model.script(*steps)
    office.model.respond = lambda request: done()
    await office.start()


async def copy_for(team, user):
    def cards():
        return [post for post in team.slack.messages(team.slack.dm(user)) if buttons(post)]

    return (await team.slack.until(cards))[-1]


@pytest.mark.quick
async def test_a_rule_sets_the_terms_by_the_arguments(office):
    config = """
    [channels.C0OPS]
    tools = { refund = "allow" }
    [[channels.C0OPS.rules]]
    tool = "refund"
    when = "args.amount > 500"
    mode = "ask"
    approvers = ["U0BEN"]
    """
    await start(office, config, call("refund", amount=5), call("refund", amount=501))
    thread = await office.ask()
    card = await thread.card()
    assert "Refund $501.00" in card["text"]
    assert "The balance goes down by 501." in text_of(card)
    assert [effect["amount"] for effect in office.effects()] == [5]
    await thread.click(card, "Approve", user=BEN)
    await thread.says("All done.")
    assert len(office.effects()) == 2


async def test_a_rule_that_breaks_refuses_and_says_why(office):
    config = '[[channels.C0OPS.rules]]\ntool = "note"\nwhen = "args.size > 5"\nmode = "ask"\n'
    await start(office, config, call("note", text="x"))
    await (await office.ask()).says("All done.")
    assert "could not be evaluated: it reads 'size'" in office.model.requests[1].results[0].text
    assert office.effects() == []


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('[[defaults.rules]]\ntool = "note"\nwhen = "args.x >"', "not valid CEL"),
        ('[[defaults.rules]]\ntool = "note"\nwhen = "arg.x > 1"', "no variable arg"),
        ('[[defaults.rules]]\ntool = "note"\nquorom = 2', "quorum"),
        ('[ceiling]\ndeplyo = "ask"', '"deploy"'),
        ('[dms]\napprovers_from = "ops_tools.py:boss"', "no function named boss"),
    ],
)
async def test_a_wrong_rule_stops_start_up(office, table, words):
    office.configure(defaults=table)
    code, output = await office.command("run", "--port", "0")
    assert code == 1
    assert words in output


@pytest.mark.quick
async def test_the_ceiling_holds_in_a_dm_and_its_approvers_get_copies(office):
    config = """
    [dms]
    tools = { deploy = "allow" }
    [ceiling]
    deploy = { mode = "ask", approvers = ["S0FIN"], self_approval = false }
    """
    await start(office, config, DEPLOY)
    thread = await office.dm("deploy")
    card, bens, cys = await thread.card(), await copy_for(office, BEN), await copy_for(office, CY)
    await thread.click(card, "Approve")
    await office.hint(ANA, "can decide on this")
    await thread.click(bens, "Approve", user=BEN)
    await thread.says("All done.")
    await office.idle()
    assert len(office.effects()) == 1
    copies = [thread.now(card), *office.slack.messages(cys["channel"])]
    assert [f"*Approved* by <@{BEN}>" in text_of(copy) for copy in copies] == [True, True]
    await thread.click(cys, "Deny", user=CY)
    assert (await office.hint(CY, "already approved"))["channel"] == cys["channel"]


@pytest.mark.parametrize(("notify", "copied"), [("thread", [CY]), ("dm", [BEN, CY])])
async def test_an_approver_outside_the_channel_gets_the_card_by_dm(office, notify, copied):
    office.slack.add_channel(OPS, "ops", private=True, members=[ANA, BEN])
    await start(office, f'[channels.C0OPS]\napprovers = ["S0FIN"]\nnotify = "{notify}"\n', DEPLOY)
    await (await office.ask()).card()
    await office.idle()
    assert [user for user in (BEN, CY) if office.slack.messages(office.slack.dm(user))] == copied


async def test_require_takes_a_different_person_from_each_list(office):
    await start(office, '[channels.C0OPS]\nrequire = [["S0FIN"], ["U0BEN"]]\n', DEPLOY)
    thread = await office.ask()
    card = await thread.card()
    for user in (BEN, BEN, GUEST):
        await thread.click(card, "Approve", user=user)
    await office.hint(GUEST, "guests")
    await office.idle()
    assert office.effects() == []
    await thread.click(card, "Approve", user=CY)
    await thread.says("All done.")
    assert len(office.effects()) == 1


async def test_a_function_names_the_approver_and_its_failure_refuses(office):
    config = '[channels.C0OPS]\napprovers_from = "ops_tools.py:manager"\n'
    await start(office, config, DEPLOY, done(), DEPLOY)
    await (await office.ask(user=BEN)).says("Refused")
    thread = await office.ask()
    card = await thread.card()
    await thread.click(card, "Approve")
    await office.hint(ANA, f"Only <@{DEE}>")
    await thread.click(card, "Approve", user=DEE)
    await thread.says("All done.")
    assert [effect["by"] for effect in office.effects()] == [ANA]


async def test_a_card_that_nobody_could_approve_says_so_at_once(office):
    config = '[channels.C0OPS]\napprovers = ["S0FIN"]\nquorum = 2\nself_approval = false\n'
    await start(office, config, DEPLOY)
    thread = await office.ask(user=BEN)
    await thread.says("All done.")
    assert "Nobody could approve" in office.model.requests[1].results[0].text
    assert (len(thread.posts), office.effects()) == (2, [])


async def test_an_earlier_runs_requester_cannot_approve(office):
    config = '[channels.C0OPS]\napprovers = ["S0FIN"]\nself_approval = false\n'
    await start(office, config, done("Noted."), DEPLOY)
    thread = await office.ask("deploy when Ana says so", user=BEN)
    await thread.says("Noted.")
    await thread.mention("go on")
    await thread.click(await thread.card(), "Approve", user=BEN)
    await office.hint(BEN, "someone else has to decide")
    assert office.effects() == []


async def test_users_limits_the_bot_and_every_requester_must_pass_a_rule(office):
    config = """
    [channels.C0OPS]
    users = ["U0ANA", "S0FIN"]
    [[channels.C0OPS.rules]]
    tool = "note"
    users = ["S0FIN"]
    """
    note, question = call("note", text="x"), call("ask_user", question="Sure?")
    await start(office, config, note, question, note)
    await office.ask(user=DEE)
    await office.hint(DEE, "not among the people")
    thread = await office.ask(user=BEN)
    await thread.says("Sure?")
    await thread.mention("do it again")
    await thread.says("All done.")
    assert len(office.effects()) == 1
    assert "Ana Silva may not use this tool" in office.model.requests[3].results[0].text


async def test_approval_under_old_terms_gets_a_fresh_card(office):
    two = [call("deploy", service=name) for name in "ab"]
    await start(office, "", ScriptedReply(*two))
    thread = await office.ask()
    first, second = await thread.cards(2)
    await thread.click(second, "Approve")
    await office.idle()
    office.configure('[channels.C0OPS]\napprovers = ["U0BEN"]\n')
    await office.restart()
    await thread.click(first, "Approve", user=BEN)
    await thread.says("Its approvers have changed.")
    await office.started("deploy")
    await office.idle()
    assert [effect["service"] for effect in office.effects()] == ["a"]
    assert len(thread.offering("Approve")) == 1


async def test_a_group_that_cannot_be_listed_does_not_hold_the_card_back(office):
    office.slack.fail("usergroups.users.list", Error("access_denied"), times=None)
    await start(office, '[channels.C0OPS]\napprovers = ["S0FIN"]\n', DEPLOY)
    await (await office.ask()).card()
