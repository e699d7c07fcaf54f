"""Reminders, escalation and expiry."""

import pytest

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import buttons
from tests.support.team import ANA, BEN, CY, done

DEPLOY = call("deploy", service="api")


def let_the_deadline_pass(team):
    """Only the wait's own time. The timer that would notice it is left as it was."""
    team.execute("UPDATE waits SET due_at = opened_at WHERE state = 'open'")


@pytest.mark.quick
async def test_a_card_expires_across_a_restart_and_can_be_asked_again(office):
    office.configure('[channels.C0OPS]\napproval_timeout = "3s"\n')
    office.model.script(DEPLOY, done())
    await office.start()
    thread = await office.ask()
    old = await thread.card()
    office.configure('[channels.C0OPS]\napprovers = ["U0BEN"]\n')
    await office.restart()
    ending = await thread.offers("Ask again")
    assert f"<@{ANA}>" in ending["text"]
    assert "Expired" in await thread.settled(old)

    await thread.click(ending, "Ask again")
    new = await thread.card()
    await thread.click(old, "Approve", user=BEN)
    await office.hint(BEN, "has expired")
    assert (office.effects(), len(office.model.requests)) == ([], 1)
    assert "Approve" in buttons(thread.now(new))
    await thread.click(new, "Approve", user=BEN)
    await thread.says("All done.")
    assert len(office.effects()) == 1
    assert [run["stop_reason"] for run in await office.runs()] == ["expired", "done"]


async def test_a_click_after_the_deadline_is_refused_though_the_timer_is_late(team):
    team.model.script(DEPLOY, done())
    thread = await team.ask()
    card = await thread.card()
    let_the_deadline_pass(team)
    await thread.click(card, "Approve")
    await team.hint(ANA, "has expired")
    await thread.offers("Ask again")
    await thread.reply("never mind")
    await thread.says("All done.")
    assert team.effects() == []
    assert team.model.requests[1].results[0].text.startswith("Expired")


async def test_a_question_expires_and_a_late_answer_is_not_lost(team):
    team.model.script(call("ask_user", question="Which?"), done())
    thread = await team.ask()
    await thread.says("Which?")
    let_the_deadline_pass(team)
    await thread.reply("the blue one")
    await thread.says("All done.")
    assert "> the blue one" in team.model.requests[1].new_text
    assert [run["stop_reason"] for run in await team.runs()] == ["expired", "done"]


@pytest.mark.quick
async def test_approvers_are_reminded_and_then_others_are_brought_in(office):
    times = 'remind_after = "200ms"\nescalate_after = "1h"\nescalate_to = ["U0CY"]\n'
    office.configure(f'[channels.C0OPS]\napprovers = ["U0BEN"]\n{times}')
    office.model.script(DEPLOY, done())
    await office.start()
    thread = await office.ask()
    card = await thread.card()
    await office.slack.until(lambda: len(thread.saying(f"<@{BEN}>")) == 2)
    await thread.click(card, "Approve", user=CY)
    await office.hint(CY, "can decide on this")
    await office.idle()

    office.execute("UPDATE waits SET escalate_at = opened_at")
    office.execute("UPDATE lanes SET due_at = (SELECT opened_at FROM waits) WHERE kind = 'intake'")
    await office.restart()
    await office.slack.until(lambda: len(thread.saying(f"<@{CY}>")) == 2)  # The card, and a note.
    await thread.click(card, "Approve", user=CY)
    await thread.says("All done.")
    assert len(office.effects()) == 1
