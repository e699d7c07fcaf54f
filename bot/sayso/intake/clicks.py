"""What a click does. Every click changes a message or gets a private reply."""

from sayso.agent.approval.call_terms import Known
from sayso.agent.definition.prompt import name
from sayso.agent.run import lifecycle
from sayso.agent.run.proposals import propose_again
from sayso.agent.run.questions import may_answer
from sayso.agent.run.spending import allow_again, spent_pots
from sayso.agent.run.waits import close_wait
from sayso.domain.inputs import AnyClick, Choice, Continue, Decision, Edit, Form, Stop
from sayso.domain.notices import Question
from sayso.domain.transitions import StopReason, WaitKind, WaitState
from sayso.intake.decisions import take_decision
from sayso.intake.incoming import Reception
from sayso.store.tables import InboxState, Run, Wait
from sayso.store.tables.rows import values_of

_TOO_LATE = {
    WaitState.APPROVED: "{people} has already approved this.",
    WaitState.DENIED: "{people} has already denied this.",
    WaitState.ANSWERED: "{people} has already answered this.",
    WaitState.WITHDRAWN: "This was withdrawn or edited, so your click did nothing.",
    WaitState.EXPIRED: "This has expired, so your click did nothing.",
    WaitState.UNDELIVERED: "This was given up as undelivered, so your click did nothing.",
}
_CARRIED_OVER = {"requesters", "plan", "steps_done", "accepted", "gaps", "critique"}
_OUT_OF_DATE = "That button is out of date, so your click did nothing."


def take_click(at: Reception, click: AnyClick, known: Known) -> None:
    if isinstance(click, Stop):
        at.stop()
        return
    wait = at.thread.get(Wait, click.wait_id)
    if wait.state is not WaitState.OPEN:
        passed_over = isinstance(click, Decision) and click.in_bulk and at.thread.open_waits()
        if not passed_over:
            at.refuse(_TOO_LATE[wait.state], *filter(None, [wait.decided_by]))
        elif wait.state is WaitState.WITHDRAWN:
            at.refuse("One of these was withdrawn or edited, so your click passed it over.")
    # Deciding is not using the bot, so `users` does not bear on it. The loop holds editors to it.
    elif at.admit(as_user=not isinstance(click, Decision | Edit)):
        match click, wait.kind:
            case Decision() | Edit() as on_card, WaitKind.APPROVAL if (
                on_card.revision == wait.revision
            ):
                take_decision(at, wait, on_card, known)
            case Choice() as choice, WaitKind.QUESTION:
                _answer(at, wait, [choice.option], {})
            case Form() as form, WaitKind.QUESTION:
                _answer(at, wait, form.options, form.values)
            case Continue(), WaitKind.CONTINUE:
                _continue(at, wait)
            case _:
                at.refuse(_OUT_OF_DATE)


def _answer(at: Reception, wait: Wait, picked: list[int], values: dict[str, str]) -> None:
    question = at.thread.notice(wait.id)
    if not isinstance(question, Question) or not set(picked) <= set(range(len(question.options))):
        at.refuse(_OUT_OF_DATE)
        return
    if not may_answer(at.thread, wait, at.sender.id):
        at.refuse("Only {people} can answer this.", *question.people)
        return
    lines = [question.options[number] for number in picked]
    lines += [f"{each.name}: {values.get(each.name) or '(left empty)'}" for each in question.fields]
    at.answer(wait, "\n".join(lines) or "(none of them)", shown="; ".join(lines))


def _continue(at: Reception, offer: Wait) -> None:
    thread = at.thread
    ended = thread.get(Run, offer.run_id)
    if not at.may_steer(ended) or not _may_spend(at, ended):
        return
    close_wait(thread, offer, WaitState.ANSWERED, by=at.sender.id)
    # The starter stays, so that pressing Continue is no way to become the approver.
    lifecycle.start(
        thread, ended.starter, ended.request, ended.thread_ts, at.item.sent_at, ended.origin
    )
    vars(thread.run).update(values_of(ended, *_CARRIED_OVER))
    lifecycle.take_input(thread)
    if ended.stop_reason is StopReason.EXPIRED:
        propose_again(thread)
    else:
        note = f"[{name(at.sender.shown)} pressed Continue. Go on with the request.]"
        at.pass_on(InboxState.HEARD, note)


def _may_spend(at: Reception, ended: Run) -> bool:
    if ended.stop_reason is not StopReason.BUDGET:
        return True
    here, sender = at.settings.channel(at.thread.channel, at.thread.changes), at.sender
    allowed = [*at.settings.admins]
    is_for_run = all(pot.kind == "run_usd" for pot in spent_pots(at.thread, ended, at.settings))
    if is_for_run:
        named = [*here.approvers, *(member for members in here.require for member in members)]
        allowed += named or ([] if here.approvers_from else [ended.starter])
    if not (sender.shown.is_admin or sender.signature.is_among(allowed)):
        at.refuse(f"Only an admin {'or an approver ' * is_for_run}can allow more spending.")
        return False
    allow_again(at.thread, ended, at.settings, sender.id)
    return True
