"""Settling a call: its result for the model, its card, and its entry in the record."""

from sayso.agent.definition.prompt import clock, name, quoted_lines
from sayso.agent.run.asks import askers
from sayso.agent.run.bulk_report import BulkReport
from sayso.agent.run.edits import account_of_edits, last_editor, repeats
from sayso.agent.run.undoable import note_ending, note_late_effect
from sayso.agent.run.waits import close_wait, waiting_for, withdraw_waits
from sayso.domain.descriptions import as_code
from sayso.domain.directory import Person
from sayso.domain.events import EventKind
from sayso.domain.grounds import Grounds
from sayso.domain.ids import is_dm
from sayso.domain.notices import LateResult, UnknownOutcome
from sayso.domain.transitions import NOT_RUN, UNSETTLED, CallState, WaitState, move
from sayso.store import ledger
from sayso.store.tables import Bulk, Call, LaneKind, Origin, Run, Wait
from sayso.store.thread import ThreadState

ENDS_WITH_ITS_RUN = UNSETTLED - {CallState.UNDER_WAY}

_TELL_OF_DOUBT_THEMSELVES = (Origin.TIMED_UNDO, Origin.CLIENT)
_LONGEST_REASON = 300
DOES_NOT_FIT = "I got the tool or one of its values wrong."

_FOR_THE_MODEL = {
    CallState.SUCCEEDED: "{}",
    CallState.FAILED: "Failed: {}",
    CallState.UNKNOWN: (
        "Outcome unknown: {} It may or may not have taken effect. People have been told, so do not "
        "repeat the warning. Check what happened before you try it again."
    ),
    CallState.PARTIAL: "Partly done: {}",
    CallState.REFUSED: "Refused, not run: {}",
    CallState.SKIPPED: "Not run: {}",
    CallState.DENIED: "Denied, not run: {} Do not try it again unless someone asks you to.",
    CallState.WITHDRAWN: "Withdrawn, not run: {}",
    CallState.EXPIRED: "Expired, not run: {}",
    CallState.UNDELIVERED: "Undelivered, not run: {} Nobody saw it or decided anything.",
}


def settle(
    thread: ThreadState,
    call: Call,
    outcome: CallState,
    text: str,
    *,
    reason: str | None = None,
    may_have_acted: bool = False,
    for_undo: str | None = None,
) -> None:
    """`text` is the result of a call that succeeded, and otherwise a sentence that says why not.

    `reason` says that to people, if `text` is fit only for the model. `may_have_acted` is for a
    write that failed with no promise that it changed nothing.
    """
    is_job = call.state is CallState.UNDER_WAY
    earlier_tries = call.tries - (is_job or call.state is CallState.RUNNING)
    if (
        call.is_write
        and earlier_tries > 0
        and outcome not in (CallState.SUCCEEDED, CallState.UNKNOWN)
    ):
        # Whatever became of the retry, the attempt before it may have had its effect.
        outcome, text = CallState.UNKNOWN, f"An earlier attempt was interrupted. {text}"
    for step in thread.steps(call):
        if step.state in ENDS_WITH_ITS_RUN:
            ending = lost_result(step) if step.state is CallState.RUNNING else CallState.SKIPPED
            settle(thread, step, ending, "What it was part of has ended.")
    counts = ""
    if outcome in NOT_RUN and any(step.state is CallState.UNDER_WAY for step in thread.steps(call)):
        outcome = CallState.PARTIAL
    if has_begun_rows(thread, call):
        report = BulkReport(thread, call, is_complete=outcome is CallState.SUCCEEDED)
        counts, outcome = report.counts, report.state
        text = f"{text} {counts} {report.share()}".strip()
    may_have_acted = may_have_acted and outcome is CallState.FAILED
    # What follows the first line is an exception's own text.
    card, reason = thread.card_of(call), reason or text.partition("\n")[0][:_LONGEST_REASON]
    if card and outcome in NOT_RUN and card.state in (WaitState.OPEN, WaitState.APPROVED):
        close_wait(thread, card, WaitState.WITHDRAWN, note=reason)
        was_shown = True
    else:
        was_shown = not call.is_action and waiting_for(thread, call) is not None
    if was_shown and outcome is CallState.SKIPPED:  # Its card, or the question of `ask_user`.
        outcome = CallState.WITHDRAWN
    withdraw_waits(thread, call, reason)
    call.state = move(call.state, outcome)
    call.result = _FOR_THE_MODEL[outcome].format(text)
    if call.is_action and not call.may_have_effect:
        ledger.recount(thread.tx, call)
    # A refusal names its rule itself.
    is_ruled = call.grounds and outcome is not CallState.REFUSED
    rule = Grounds.model_validate(call.grounds).rule_in_words if is_ruled else ""
    has_acted, signers = call.may_have_effect or may_have_acted, deciders(thread, call)
    undo = note_ending(thread, call, signers, for_undo, has_acted=has_acted)
    if call.parent_id is None:  # A step's result is for its skill's code.
        call.result += account_of_edits(thread, call) + account_of_steps(thread, call)
        call.result += f"\n[It met a rule of the admins'. {rule}]" if rule else ""
        if undo and undo.due_at:
            call.result += f"\n[Code undoes this on {clock(undo.due_at)}. You need do nothing.]"
    if call.is_action:
        is_explained = outcome in (CallState.REFUSED, CallState.PARTIAL)
        thread.log_event(
            EventKind.CALL_SETTLED,
            call=call,
            decided_by=signers,
            by_grant=call.granted_by is not None,
            edited_by=last_editor(thread, call),
            asked_by=askers(thread, call),
            acts_for=thread.get(Run, call.run_id).starter,
            tool=call.tool,
            line=call.line,
            risk="skill" if call.is_skill else call.risk,
            outcome=outcome,
            reason=counts or (reason if is_explained else rule),
            grounds=call.grounds,
            may_have_acted=may_have_acted,
            is_job=is_job,
            is_row=call.is_row,
            has_undo=undo is not None,
        )
    elif call.attempts:
        thread.log_event(EventKind.RESULT_READ, call=call, outcome=outcome)
    if outcome is CallState.UNKNOWN and thread.run_of(call).origin not in _TELL_OF_DOUBT_THEMSELVES:
        doubt = UnknownOutcome(line=call.line, why=reason, call_id=call.id)
        thread.outbox.send(doubt, thread.run_of(call).thread_ts, _doubt_key(call))
    if outcome is CallState.UNKNOWN or may_have_acted:
        _withdraw_unwarned_cards(thread, call)
    if outcome is CallState.UNKNOWN and call.callback is not None:  # It came before the crash.
        late_callback(thread, call)


def why_it_failed(call: Call) -> str:
    """What `settle` was told of a call that did not succeed, as far as that is fit for people."""
    lead, _, tail = _FOR_THE_MODEL.get(call.state, "{}").partition("{}")
    said = call.result.removeprefix(lead).partition("\n")[0]
    return said.removesuffix(tail)[:_LONGEST_REASON]


def has_begun_rows(thread: ThreadState, call: Call) -> bool:
    return call.is_bulk and thread.get(Bulk, call.id).position > 0


def account_of_steps(thread: ThreadState, skill: Call) -> str:
    """What the model must know of a skill's steps, beyond the skill's own result."""
    if skill.is_bulk:
        is_held_midway = skill.state is CallState.HELD and has_begun_rows(thread, skill)
        return f" Its rows so far: {BulkReport(thread, skill).counts}" if is_held_midway else ""
    steps = [step for step in thread.steps(skill) if step.is_action]
    heading = "Its steps, which a fresh call of it would take again:"
    if skill.state is CallState.SUCCEEDED:
        heading = "Of its steps, these did not go as planned:"
        steps = [step for step in steps if step.state is not skill.state or step.revision > 1]
    lines = [
        f"- {as_code(step.tool, thread.revision(step).arguments)}: {step.state}"
        + account_of_edits(thread, step)
        for step in steps
    ]
    return "\n".join(["", heading, *lines]) if lines else ""


def late_callback(thread: ThreadState, call: Call) -> None:
    """It came after its call had been given up on."""
    outcome = CallState.FAILED if call.is_callback_failure else CallState.SUCCEEDED
    report_late(thread, call, outcome, call.callback or "")


def report_late(thread: ThreadState, call: Call, outcome: CallState, text: str) -> bool:
    """The call's state stays as it is. Returns whether the report is news."""
    if call.is_personal and outcome is CallState.SUCCEEDED and not is_dm(thread.channel):
        text = "Its result is from a personal account, and came too late to be shared."
    label = f"[A late report on the {call.tool} call whose outcome is unknown: it {outcome}.]"
    if is_news := thread.inbox.note(f"late:{call.id}", f"{label}\n{quoted_lines(text[:2_000])}"):
        thread.log_event(EventKind.LATE_RESULT, call=call, line=call.line, outcome=outcome)
        succeeded, is_job = outcome is CallState.SUCCEEDED, call.callback is not None
        if succeeded or not is_job:  # A job that failed may have got halfway.
            call.happened = succeeded
            ledger.recount(thread.tx, call)
            thread.outbox.amend(_doubt_key(call), happened=succeeded, checked_by=None)
        if succeeded and call.lasts:
            note_late_effect(thread, call)
        if call.undoes:
            thread.wake(LaneKind.INTAKE)  # Which takes in how an undo went.
        late = LateResult(line=call.line, succeeded=succeeded, is_job=is_job)
        thread.outbox.send(late, thread.get(Run, call.run_id).thread_ts)
    return is_news


def record_finding(thread: ThreadState, call: Call, person: Person, *, happened: bool) -> None:
    """Someone has checked on an unknown outcome. The call's state stays as it is."""
    call.happened = happened
    ledger.recount(thread.tx, call)
    thread.log_event(
        EventKind.OUTCOME_CHECKED, call=call, actor=person.id, line=call.line, happened=happened
    )
    thread.outbox.amend(_doubt_key(call), happened=happened, checked_by=person.id)
    what = as_code(call.tool, thread.revision(call).arguments)
    found = "It did take effect." if happened else "It did not take effect."
    note = f"[{name(person)} checked the call whose outcome was unknown. {found}]"
    thread.inbox.note(f"checked:{call.id}", f"{note}\n{quoted_lines(what)}")


def _doubt_key(call: Call) -> str:
    return f"unknown:{call.id}"


def abandon_wait(thread: ThreadState, wait: Wait, state: WaitState, why: str) -> None:
    """Nobody will reply. A call that waits while it runs hears of that, and settles itself."""
    close_wait(thread, wait, state)
    call = thread.get(Call, wait.call_id) if wait.call_id else None
    if call and call.state is not CallState.RUNNING:
        settle(thread, call, CallState(state), why)


def deciders(thread: ThreadState, call: Call) -> list[str]:
    """Who denied it. Or else all who signed, if that was enough, or whose grant covered it."""
    if (card := thread.card_of(call)) is None:
        if call.is_row:
            return deciders(thread, thread.get(Call, call.parent_id))
        return [*filter(None, [call.granted_by])]
    decision = WaitState.DENIED if card.state is WaitState.DENIED else WaitState.APPROVED
    responses = thread.responses(card) if card.decided_by else []
    return [response.user for response in responses if response.choice is decision]


def _withdraw_unwarned_cards(thread: ThreadState, earlier: Call) -> None:
    is_unknown = earlier.state is CallState.UNKNOWN
    for other in thread.calls([CallState.PENDING, CallState.HELD]):
        may_repeat = other.tool == earlier.tool if is_unknown else repeats(thread, other, earlier)
        if may_repeat and other.state in UNSETTLED and thread.card_of(other):
            why = "Its card did not warn that an earlier call of this tool has an unknown outcome."
            reason = "I can't tell whether a similar action took effect, so this needs a new card."
            settle(thread, other, CallState.WITHDRAWN, why, reason=reason)


def lost_result(call: Call) -> CallState:
    """The outcome of a call that started and gave no result. A read has no effect to doubt."""
    return CallState.UNKNOWN if call.is_write else CallState.FAILED
