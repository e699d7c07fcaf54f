"""What really ran in the live run, from the record."""

from sayso.agent.run.jobs import open_jobs
from sayso.agent.run.settle import deciders
from sayso.domain.events import EventKind
from sayso.domain.notices import ReceiptItem
from sayso.domain.transitions import CallState
from sayso.store.tables import Call, Event
from sayso.store.thread import ThreadState


def receipt(thread: ThreadState) -> list[ReceiptItem]:
    settled = [_settled(thread, event) for event in thread.events(EventKind.CALL_SETTLED)]
    going = [as_it_stands(thread, thread.get(Call, job.call_id)) for job in open_jobs(thread)]
    return [*settled, *going]


def _settled(thread: ThreadState, event: Event) -> ReceiptItem:
    data = event.data
    is_unknown = data["outcome"] == CallState.UNKNOWN
    return ReceiptItem(
        tool=data["tool"],
        line=data["line"],
        is_read=data["risk"] == "read",
        outcome=data["outcome"],
        decided_by=data["decided_by"],
        by_grant=data["by_grant"],
        edited_by=data["edited_by"],
        asked_by=data.get("asked_by", []),
        reason=data.get("reason", ""),
        may_have_acted=data.get("may_have_acted", False),
        is_job=data.get("is_job", False),
        happened=thread.get(Call, event.call_id).happened if is_unknown else None,
    )


def as_it_stands(thread: ThreadState, call: Call) -> ReceiptItem:
    return ReceiptItem(
        tool=call.tool,
        line=call.line,
        is_read=not call.is_write,
        outcome=call.state,
        decided_by=deciders(thread, call),
        by_grant=call.granted_by is not None,
    )
