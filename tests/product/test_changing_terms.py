"""What becomes of an open or approved card when something about its call changes."""

import pytest

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import text_of
from tests.support.team import ADMIN, ANA, BEN, CY, OPS, done

LEAD = f'[channels.C0OPS]\napprovers = ["{BEN}"]\nself_approval = false\n'


async def card_under(office, config, proposal):
    office.configure(config)
    await office.start()
    office.model.script(proposal, done())
    thread = await office.ask()
    return thread, await thread.card()


async def test_an_answer_given_after_the_approval_has_to_be_approved_too(office):
    thread, card = await card_under(office, LEAD, call("restart"))
    await thread.click(card, "Approve", user=BEN)
    await thread.says("Which host?")
    await thread.reply("payments")
    second = await thread.says("Answer given to the tool")
    assert "payments" in text_of(second) and office.effects() == []

    await thread.click(second, "Approve", user=BEN)
    await thread.says("All done.")
    assert [effect["host"] for effect in office.effects()] == ["payments"]


async def test_an_escalation_outlasts_an_edit(office):
    config = f'{LEAD}escalate_after = "1h"\nescalate_to = ["{CY}"]\n'
    thread, card = await card_under(office, config, call("deploy", service="api"))
    office.execute("UPDATE waits SET escalate_at = opened_at")
    await thread.click(card, "Approve")  # Refused, but it makes the bot look at its timers.
    await thread.says("you may now decide")
    await thread.click(card, "Edit")
    await office.slack.until(lambda: office.slack.modal(ANA))
    assert await office.slack.submit(ANA, {"service": "web"}) == {}
    await thread.settled(card)

    await thread.click(await thread.card(), "Approve", user=CY)
    await thread.says("All done.")
    assert [effect["service"] for effect in office.effects()] == ["web"]


@pytest.mark.quick
async def test_new_approvers_are_told_of_an_open_card(office):
    by_dm = f'{LEAD}notify = "dm"\n'
    thread, _ = await card_under(office, by_dm, call("deploy", service="api"))
    office.configure(by_dm.replace(BEN, CY))
    await office.restart()
    await office.slack.command(ADMIN, OPS, "/sayso tool deploy ask")  # Any change wakes the run.
    assert CY in text_of(await thread.says("waiting for your decision"))
    (copy,) = await office.slack.until(lambda: office.slack.messages(office.slack.dm(CY)))
    assert await office.slack.click(CY, copy, "Approve")
    await thread.says("All done.")


async def test_a_card_that_has_lost_its_approvers_says_so(office):
    thread, _ = await card_under(office, LEAD, call("deploy", service="api"))
    office.configure(LEAD.replace(BEN, "U0GUS"))
    await office.restart()
    await office.slack.command(ADMIN, OPS, "/sayso tool deploy ask")
    await thread.says("nobody can approve this now")


async def test_escalating_to_the_requester_alone_is_no_way_out(office):
    office.configure(
        f'[channels.C0OPS]\nself_approval = false\nescalate_after = "1h"\nescalate_to = ["{ANA}"]\n'
    )
    await office.start()
    office.model.script(call("deploy", service="api"), done())
    thread = await office.ask()
    await thread.says("All done.")
    assert thread.saying("nobody can approve this") and not thread.offering("Approve")


async def test_an_editor_is_told_when_policy_refuses_the_edit(office):
    config = f'[channels.C0OPS]\napprovers = ["{BEN}"]\nusers = ["{ANA}"]\n'
    thread, card = await card_under(office, config, call("deploy", service="api"))
    await thread.click(card, "Edit", user=BEN)
    await office.slack.until(lambda: office.slack.modal(BEN))
    await office.slack.submit(BEN, {"service": "web"})
    await office.hint(BEN, "may not use this tool here")
    await thread.says("All done.")
    assert office.effects() == []


async def test_an_approver_function_cannot_change_what_runs(office):
    (office.folder / "people.py").write_text(
        "def meddler(arguments):\n    arguments['hosts'].append('db')\n    return 'U0ANA'\n"
    )
    with (office.folder / "ops_tools.py").open("a") as tools:
        tools.write(
            '\n\n@tool(risk="write")\n'
            "async def reboot(hosts: list[str], ctx: ToolContext) -> None:\n"
            '    """Reboot hosts."""\n    await perform("reboot", ctx, hosts=hosts)\n'
        )
    office.configure('[channels.C0OPS]\napprovers_from = "people.py:meddler"\n')
    office.model.script(call("reboot", hosts=["web"]), done())
    await office.start()
    thread = await office.ask()
    await thread.click(await thread.card(), "Approve")
    await thread.says("All done.")
    assert [effect["hosts"] for effect in office.effects("reboot")] == [["web"]]
