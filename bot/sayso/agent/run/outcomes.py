"""Taking what came of a tool's work into the record."""

from dataclasses import replace

from sayso.agent.execution.executor import Outcome
from sayso.agent.execution.results import store_dataset
from sayso.agent.run.settle import report_late, settle
from sayso.domain.events import EventKind
from sayso.domain.notices import PrivateResult, Remark
from sayso.domain.transitions import CallState
from sayso.store.tables import Call, Run
from sayso.store.thread import ThreadState

_LONGEST_PRIVATE = 20_000


def send_private_part(thread: ThreadState, call: Call, outcome: Outcome) -> Outcome:
    """Returns the rest. The outbox is the one place where that text is ever stored."""
    run, text, rest = thread.get(Run, call.run_id), outcome.private, replace(outcome, private=None)
    if text is None:
        return outcome
    if not run.starter or len(text) > _LONGEST_PRIVATE:
        why = (
            f"is over {_LONGEST_PRIVATE:,} characters" if run.starter else "has no person to go to"
        )
        said = f"The tool ran, but its private result {why}, so it was thrown away."
        thread.outbox.send(Remark(markdown=f"⚠️ {said}"), run.thread_ts)
        return Outcome(CallState.FAILED, said, may_have_acted=call.is_write)
    thread_ts = thread.run_of(call).thread_ts
    result = PrivateResult(
        line=call.line, text=text, to=run.starter, channel=thread.channel, thread_ts=thread_ts
    )
    thread.outbox.send(result, None, channel=run.starter)
    thread.log_event(EventKind.PRIVATE_SENT, call=call, to=run.starter)
    return rest


def record_outcome(thread: ThreadState, call: Call, outcome: Outcome) -> None:
    saved = outcome.saved
    if outcome.traceback:
        thread.log_event(
            EventKind.TOOL_RAISED, call=call, tool=call.tool, traceback=outcome.traceback
        )
    call.media = saved.media
    if saved.share:
        thread.outbox.send(saved.share, thread.run_of(call).thread_ts)
    settle(
        thread,
        call,
        outcome.state,
        _store(thread, outcome),
        reason="The tool broke before it could report back." if outcome.traceback else None,
        may_have_acted=outcome.may_have_acted,
        for_undo=outcome.for_undo,
    )


def record_late_outcome(thread: ThreadState, call: Call, outcome: Outcome) -> None:
    """A write's result has come after it was given up on."""
    is_in_doubt = call.is_write and call.state in (CallState.RUNNING, CallState.UNKNOWN)
    is_telling = outcome.state in (CallState.SUCCEEDED, CallState.FAILED)
    if is_in_doubt and is_telling and not outcome.may_have_acted:
        text = outcome.text if call.is_personal else _store(thread, outcome)
        if report_late(thread, call, outcome.state, text):
            send_private_part(thread, call, outcome)


def _store(thread: ThreadState, outcome: Outcome) -> str:
    """Keep what is too large to show, and return what the model is to read."""
    stored = [
        f"Stored as {store_dataset(thread, each)}.\n{each.summary}"
        for each in outcome.saved.datasets
    ]
    return "".join([*stored, outcome.text])
