"""Taking, keeping and using the lease on a lane."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Concatenate, ParamSpec, TypeVar

from sqlmodel import col, func, select, update

from sayso.store.database import Database, Signal, Transaction
from sayso.store.tables import Lane, LaneKind
from sayso.store.thread import ThreadState

P = ParamSpec("P")
T = TypeVar("T")

_CLAIMS_AT_ONCE = 64


class LeaseLost(Exception):
    """The lane was revoked, or taken over. Nothing was written."""


@dataclass(frozen=True)
class Lease:
    database: Database
    thread_id: str
    kind: LaneKind
    fence: int

    async def change(
        self, operation: Callable[Concatenate[ThreadState, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run one transaction on the thread, if this lease still stands."""

        def fenced(tx: Transaction) -> T:
            thread = ThreadState(tx, self.thread_id, self.kind)
            if thread.lane(self.kind).fence != self.fence:
                raise LeaseLost
            return operation(thread, *args, **kwargs)

        return await self.database.transact(fenced)


@dataclass(frozen=True)
class Leases:
    """One process's side of the lanes table."""

    database: Database
    owner: str
    term: timedelta

    def claim(
        self, tx: Transaction, room: Mapping[LaneKind, int], in_use: Collection[Lease] = ()
    ) -> tuple[list[Lease], timedelta | None]:
        """Take what is due and fits. Also says how long it is until more is due."""
        room = dict(room)

        def open_kinds() -> list[LaneKind]:
            return [kind for kind, free in room.items() if free > 0]

        due = tx.exec(
            select(Lane)
            .where(col(Lane.kind).in_(open_kinds()), col(Lane.due_at) <= tx.now)
            .order_by(col(Lane.due_at))
            .limit(_CLAIMS_AT_ONCE)
            .with_for_update(skip_locked=True)
        ).all()
        taken = []
        for lane in due:
            if self._lease(lane) in in_use:  # We stalled, but nobody took it meanwhile.
                lane.due_at = tx.now + self.term
            elif room[lane.kind] > 0:
                room[lane.kind] -= 1
                lane.owner, lane.due_at, lane.fence = self.owner, tx.now + self.term, lane.fence + 1
                taken.append(self._lease(lane))
        soonest = tx.exec(
            select(func.min(Lane.due_at)).where(
                col(Lane.kind).in_(open_kinds()), col(Lane.due_at).is_not(None)
            )
        ).one()
        return taken, soonest - tx.now if soonest else None

    def renew(self, tx: Transaction, in_use: Collection[Lease]) -> set[Lease]:
        """Extend the leases in use, and return those that are lost."""
        mine = select(Lane).where(Lane.owner == self.owner)
        # Waiting for a locked lane could deadlock. The next renewal comes well within the term.
        for lane in tx.exec(mine.with_for_update(skip_locked=True)).all():
            if self._lease(lane) in in_use:
                lane.due_at = tx.now + self.term
        return set(in_use) - {self._lease(lane) for lane in tx.exec(mine)}

    def hand_back(self, tx: Transaction, *, everyones: bool = False) -> None:
        """Make leased lanes due at once: this process's, or those of one that is surely dead."""
        held = col(Lane.owner).is_not(None) if everyones else col(Lane.owner) == self.owner
        tx.exec(update(Lane).where(held).values(owner=None, due_at=tx.now, fence=Lane.fence + 1))
        tx.signals.add(Signal.DUE)

    def _lease(self, lane: Lane) -> Lease:
        return Lease(self.database, lane.thread_id, lane.kind, lane.fence)
