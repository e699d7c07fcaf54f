"""What a click does. Every click changes a message or gets a private reply."""

from sayso.agent.approval.call_terms import FactsByQuery
from sayso.agent.bulk.advancing import GO_ON, STOP_HERE
from sayso.agent.definition.prompt import name
from sayso.agent.run import lifecycle
from sayso.agent.run.proposals import propose_again
from sayso.agent.run.questions import may_answer
from sayso.agent.run.settle import settle
from sayso.agent.run.spending import allow_again, spent_periods
from sayso.agent.run.waits import close_wait
from sayso.domain.inputs import (
    AnyClick,
    Choice,
    Continue,
    Decision,
    Edit,
    Form,
    OutcomeCheck,
    Stop,
    UndoClick,
)
from sayso.domain.notices import Question
from sayso.domain.transitions import CallState, StopReason, WaitKind, WaitState
from sayso.intake.dead_ends import approvers_after_answer, cannot_be_spared
from sayso.intake.decisions import take_decision
from sayso.intake.incoming import UNCHECKED, Incoming
from sayso.intake.outcome_checks import is_able, take_check, who_may_go_on
from sayso.intake.own_accounts import take_release, take_visit
from sayso.intake.undo_clicks import take_undo_click
from sayso.store.tables import Bulk, Call, InboxState, Run, Wait

_TOO_LATE = {
    WaitState.APPROVED: "{people} has already approved this.",
    WaitState.DENIED: "{people} has already denied this.",
    WaitState.ANSWERED: "{people} has already answered this.",
    WaitState.WITHDRAWN: "This was withdrawn or edited, so your click did nothing.",
    WaitState.EXPIRED: "This has expired, so your click did nothing.",
    WaitState.UNDELIVERED: "I had called this off, since Slack refused it. Please ask again.",
}
_OUT_OF_DATE = "That button is out of date, so your click did nothing."


def take_click(incoming: Incoming, click: AnyClick, known: FactsByQuery) -> None:
    if isinstance(click, Stop):
        incoming.stop()
        return
    if isinstance(click, OutcomeCheck):
        take_check(incoming, click)
        return
    if isinstance(click, UndoClick):
        take_undo_click(incoming, click)
        return
    wait = incoming.thread.get(Wait, click.wait_id)
    if wait.state is not WaitState.OPEN:
        passed_over = isinstance(click, Decision) and click.in_bulk and incoming.thread.open_waits()
        if not passed_over:
            why = _TOO_LATE[wait.state]
            why = why.replace("{people} has", "You have") if wait.decided_by == click.user else why
            incoming.refuse(why, *filter(None, [wait.decided_by]))
        elif wait.state is WaitState.WITHDRAWN:
            incoming.refuse("One of these was withdrawn or edited, so your click passed it over.")
    # Deciding is not using the bot, so `users` does not bear on it. The loop holds editors to it.
    elif incoming.admit(as_user=wait.kind not in (WaitKind.APPROVAL, WaitKind.CHECKPOINT)):
        match click, wait.kind:
            case Decision() | Edit() as on_card, WaitKind.APPROVAL if (
                on_card.revision == wait.revision
            ):
                take_decision(incoming, wait, on_card, known)
            case Choice() as choice, WaitKind.QUESTION:
                _answer(incoming, wait, [choice.option], {})
            case Choice() as choice, WaitKind.CHECKPOINT:
                _decide_on_rows(incoming, wait, goes_on=choice.option == 0)
            case Choice() as choice, WaitKind.VISIT:
                take_visit(incoming, wait, has_been=choice.option == 0)
            case Choice() as choice, WaitKind.RELEASE:
                take_release(incoming, wait, shares=choice.option == 0)
            case Form() as form, WaitKind.QUESTION:
                _answer(incoming, wait, form.options, form.values)
            case Continue(), WaitKind.CONTINUE:
                _continue(incoming, wait)
            case _:
                incoming.refuse(_OUT_OF_DATE)


def _answer(incoming: Incoming, wait: Wait, picked: list[int], values: dict[str, str]) -> None:
    question = incoming.thread.outbox.notice(wait.id)
    if not isinstance(question, Question) or not set(picked) <= set(range(len(question.options))):
        incoming.refuse(_OUT_OF_DATE)
        return
    if not may_answer(incoming.thread, wait, incoming.sender.id):
        incoming.refuse("Only {people} can answer this.", *question.people)
        return
    after = approvers_after_answer(incoming.thread, incoming.definition, wait, incoming.sender.id)
    if any(cannot_be_spared(incoming, approvers) for approvers in after.values()):
        incoming.refuse(
            "If you answer, you count as asking, and then nobody could approve what follows, "
            "which needs you. Leave the answer to {people}.",
            *question.people,
        )
        return
    lines = [question.options[number] for number in picked]
    lines += [f"{each.name}: {values.get(each.name) or '(left empty)'}" for each in question.fields]
    incoming.answer(wait, "\n".join(lines) or "(none of them)", shown="; ".join(lines))


def _decide_on_rows(incoming: Incoming, wait: Wait, *, goes_on: bool) -> None:
    thread, call = incoming.thread, incoming.thread.get(Call, wait.call_id)
    if goes_on and (able := who_may_go_on(thread, incoming.definition, call)):
        if not is_able(incoming, able, "go on after an unknown outcome"):
            return
    elif not incoming.may_steer(thread.run):
        return
    said, who = GO_ON if goes_on else STOP_HERE, incoming.sender
    close_wait(thread, wait, WaitState.ANSWERED, by=who.id, note=said)
    lifecycle.take_input(thread)
    bulk = thread.get(Bulk, call.id)
    bulk.went_on_after = bulk.position
    if not goes_on:
        why = f"{name(who.shown)} chose not to go on. Do not run the rest unless someone asks."
        if call.state is CallState.HELD:  # It overtakes the reply in progress, which may repeat it.
            incoming.pass_on(InboxState.HEARD, f"[About the held {call.tool} call: {why}]")
        settle(thread, call, CallState.WITHDRAWN, why)


def _continue(incoming: Incoming, offer: Wait) -> None:
    thread = incoming.thread
    ended = thread.get(Run, offer.run_id)
    if not incoming.may_steer(ended) or not _may_spend(incoming, ended):
        return
    close_wait(thread, offer, WaitState.ANSWERED, by=incoming.sender.id)
    lifecycle.carry_on(thread, ended, incoming.item.sent_at)
    if ended.stop_reason is StopReason.EXPIRED:
        propose_again(thread)
    if not thread.calls([CallState.PENDING]):
        note = f"[{name(incoming.sender.shown)} pressed Continue. Go on with the request.]"
        incoming.pass_on(InboxState.HEARD, note)


def _may_spend(incoming: Incoming, ended: Run) -> bool:
    if ended.stop_reason is not StopReason.BUDGET:
        return True
    thread, sender = incoming.thread, incoming.sender
    channel_settings = incoming.settings.channel(thread.channel, thread.changes)
    allowed = [*incoming.settings.admins]
    spent = spent_periods(thread, ended, incoming.settings)
    is_for_run = all(period.kind == "run_usd" for period in spent)
    if is_for_run:
        named = [
            *channel_settings.approvers,
            *(member for members in channel_settings.require for member in members),
        ]
        allowed += named or ([] if channel_settings.approvers_from else [ended.starter])
    if not (sender.shown.is_admin or sender.signature.is_among(allowed)):
        who = "an admin or an approver" if is_for_run else "an admin"
        is_sure = sender.rosters is not None
        incoming.refuse(f"Only {who} can allow more spending." if is_sure else UNCHECKED)
        return False
    allow_again(thread, ended, incoming.settings, sender.id)
    return True
