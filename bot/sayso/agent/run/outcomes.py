"""Taking what came of a tool's work into the record."""

from sayso.agent.execution.executor import Outcome
from sayso.agent.execution.results import store_dataset
from sayso.agent.run.settle import settle
from sayso.domain.events import EventKind
from sayso.store.tables import Call
from sayso.store.thread import ThreadState


def record_outcome(thread: ThreadState, call: Call, outcome: Outcome) -> None:
    saved = outcome.saved
    if outcome.traceback:
        thread.log_event(
            EventKind.TOOL_RAISED, call=call, tool=call.tool, traceback=outcome.traceback
        )
    call.media = saved.media
    if saved.share:
        thread.outbox.send(saved.share, thread.run_of(call).thread_ts)
    stored = [
        f"Stored as {store_dataset(thread, each)}.\n{each.summary}" for each in saved.datasets
    ]
    settle(
        thread,
        call,
        outcome.state,
        "".join([*stored, outcome.text]),
        reason="The tool broke before it could report back." if outcome.traceback else None,
        may_have_acted=outcome.may_have_acted,
        for_undo=outcome.for_undo,
    )
