"""How much is waiting, and for how long. Each figure is read from a range of one index."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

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
    def queues(query: Any, column: str, kinds: Iterable[str]) -> dict[str, Queue]:
        def queue(kind: str) -> tuple[str, Queue]:
            size, since = tx.exec(query.where(column == kind)).one()
            return kind, Queue(size, max((tx.now - since).total_seconds(), 0) if since else 0)

        return dict(tx.readable(queue, kinds))

    due = select(func.count(), func.min(Lane.due_at)).where(col(Lane.due_at) <= tx.now)
    waiting = select(func.count(), func.min(Wait.opened_at)).where(Wait.state == WaitState.OPEN)
    return Backlog(queues(due, Lane.kind, LaneKind), queues(waiting, Wait.kind, WaitKind))
