"""Read-only views of the record, as plain values."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any

from pydantic_core import to_jsonable_python
from sqlmodel import col, select

from sayso.domain.events import EventKind
from sayso.store.engine.database import Transaction
from sayso.store.routing import threads_at
from sayso.store.tables import Event, Origin, Root, Run, Thread, Usage
from sayso.store.tables.rows import values_of
from sayso.store.working_state import working_state

RunReport = dict[str, Any]

_MOST_UNREADABLE = 100  # So many are passed over without cutting a page short.
_LATEST_ROOTS = 4


@dataclass(frozen=True)
class LiveThread:
    channel: str
    roots: list[str]
    """Its latest Slack roots, newest first."""
    asked_at: datetime
    """When its run was asked for."""
    started_at: datetime


def list_runs(tx: Transaction, limit: int | None, id_prefix: str = "") -> list[RunReport]:
    """Newest first."""
    runs = select(Run.id, Thread.channel).join(Thread)
    runs = runs.order_by(col(Run.started_at).desc()).limit(limit)
    if id_prefix:  # The range lets it use the index, since an id is hexadecimal.
        near = col(Run.id).between(id_prefix.lower(), f"{id_prefix.lower()}g")
        runs = runs.where(near, col(Run.id).startswith(id_prefix, autoescape=True))
    shown = ["thread_ts", "origin", "starter", "requesters", "request", "status", "turns"]
    shown += ["stop_reason", "answer", "started_at", "ended_at"]
    channels = dict(tx.exec(runs))

    def report(run_id: str) -> RunReport:
        run = tx.get_one(Run, run_id)
        values = to_jsonable_python(values_of(run, *shown))
        if run.origin is Origin.CLIENT:
            values["client"] = tx.get_one(Thread, run.thread_id).client
        return {"id": run.id, "channel": channels[run.id], **values, "cost_usd": run.cost / 1e6}

    return [*tx.readable(report, channels)]


def run_in(tx: Transaction, channel: str, root_ts: str) -> RunReport | None:
    threads = threads_at(tx, channel, root_ts)
    runs = select(Run.id).where(col(Run.thread_id).in_(threads))
    run_id = tx.exec(runs.order_by(col(Run.started_at).desc()).limit(1)).first()
    return list_runs(tx, 1, run_id)[0] | trace_run(tx, run_id) if run_id else None


def trace_run(tx: Transaction, run_id: str) -> RunReport:
    events = tx.exec(select(Event).where(Event.run_id == run_id).order_by(col(Event.id))).all()
    counters = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
    usage = tx.exec(select(Usage).where(Usage.run_id == run_id)).all()
    return {
        "working_state": working_state(tx.get_one(Run, run_id)).model_dump(mode="json"),
        "transitions": [
            event.data["name"] for event in events if event.kind == EventKind.TRANSITION
        ],
        "usage": {name: sum(getattr(request, name) for request in usage) for name in counters},
        "events": [
            {"at": event.at.isoformat(), "kind": event.kind, "actor": event.actor}
            | ({"tool": event.tool} if event.tool else {})
            | event.data
            for event in events
        ],
    }


def live_threads(tx: Transaction, before: datetime | None, limit: int) -> list[LiveThread]:
    """Threads with an unfinished run, latest first."""
    runs = (
        select(Run.id)
        .where(col(Run.ended_at).is_(None), col(Run.started_at) < (before or tx.now))
        .order_by(col(Run.started_at).desc())
        .limit(limit + _MOST_UNREADABLE)
    )

    def live(run_id: str) -> LiveThread:
        run = tx.get_one(Run, run_id)
        thread = tx.get_one(Thread, run.thread_id)
        roots = select(Root.ts).where(Root.thread_id == thread.id).order_by(col(Root.ts).desc())
        latest = tx.exec(roots.limit(_LATEST_ROOTS))
        return LiveThread(thread.channel, [*latest], run.asked_at, run.started_at)

    return [*islice(tx.readable(live, tx.exec(runs)), limit)]
