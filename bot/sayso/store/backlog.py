"""How much is waiting, and for how long. Each figure is read from a range of one index."""

from dataclasses import dataclass
from datetime import datetime

from sqlmodel import col, func, select

from sayso.domain.transitions import WaitKind, WaitState
from sayso.store.engine.database import Transaction
from sayso.store.tables import Lane, LaneKind, Wait


@dataclass(frozen=True)
class Queue:
    size: int
    age: float
    """Of the oldest, in seconds."""


@dataclass(frozen=True)
class Backlog:
    lanes: dict[str, Queue]
    """Work that is due, and that no live process has taken."""
    waits: dict[str, Queue]


def measure(tx: Transaction) -> Backlog:
    def queue(size: int, since: datetime | None) -> Queue:
        return Queue(size, max((tx.now - since).total_seconds(), 0) if since else 0)

    due = select(func.count(), func.min(Lane.due_at)).where(col(Lane.due_at) <= tx.now)
    waiting = select(func.count(), func.min(Wait.opened_at)).where(Wait.state == WaitState.OPEN)
    return Backlog(
        lanes={kind: queue(*tx.exec(due.where(Lane.kind == kind)).one()) for kind in LaneKind},
        waits={kind: queue(*tx.exec(waiting.where(Wait.kind == kind)).one()) for kind in WaitKind},
    )
