"""Taking the leases on lanes that are due, and keeping them."""

import time
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any

from sqlalchemy import bindparam, false, or_
from sqlmodel import col, select, update

from sayso.store.engine.database import Database, Signal, Transaction
from sayso.store.engine.query import Query
from sayso.store.lanes.capacity import Capacity
from sayso.store.lanes.leases import Lease
from sayso.store.tables import Lane, LaneKind

_CLAIMS_AT_ONCE = 64


@dataclass(frozen=True)
class Leases:
    """One process's side of the lanes table."""

    database: Database
    owner: str
    term: timedelta

    def claim(
        self, tx: Transaction, capacity: Capacity, in_use: Collection[Lease] = ()
    ) -> tuple[list[Lease], timedelta | None]:
        """Take what is due and fits. Also says how long it is until more is due."""
        taken = []
        # After an outage every lease looks lapsed. Their holders get a term to renew them in.
        truce = timedelta(seconds=max(self._truce_ends - time.monotonic(), 0))

        def wanted() -> _Wanted:
            return _wanted(frozenset(+capacity.free), bool(truce))

        due = [*tx.fetch(wanted().due, now=tx.now)]
        if len(due) == _CLAIMS_AT_ONCE or Counter(lane.kind for lane in due) - capacity.free:
            due = _in_fair_order(tx, due, in_use, wanted())
        for lane in due:
            if self._lease(lane) in in_use:  # We stalled, but nobody took it meanwhile.
                lane.due_at = tx.now + self.term
            elif capacity.take(tx, lane.kind):
                taken.append(self.take(tx, lane))
        waits = [at - tx.now for at in tx.fetch(wanted().soonest) if at]
        if truce:
            waits.append(truce)
        return taken, min(waits, default=None)

    def take(self, tx: Transaction, lane: Lane) -> Lease:
        lane.owner, lane.due_at, lane.fence = self.owner, tx.now + self.term, lane.fence + 1
        return self._lease(lane)

    @property
    def _truce_ends(self) -> float:
        return self.database.failed_at + self.term.total_seconds()

    def renew(self, tx: Transaction, in_use: Collection[Lease]) -> set[Lease]:
        """Extend the leases in use, and return those whose work is to be cancelled.

        Work that was only taken over runs on to its fence, so that it can report what it did.
        """
        mine = select(Lane).where(Lane.owner == self.owner)
        # Waiting for a locked lane could deadlock. The next renewal comes well within the term.
        for lane in tx.exec(mine.with_for_update(skip_locked=True)).all():
            if self._lease(lane) in in_use:
                lane.due_at = tx.now + self.term
        lost = set(in_use) - {self._lease(lane) for lane in tx.exec(mine)}
        lanes = {lease: tx.get(Lane, (lease.thread_id, lease.kind)) for lease in lost}
        return {lease for lease, lane in lanes.items() if not lane or lane.revoked >= lease.fence}

    def hand_back(self, tx: Transaction, *, everyones: bool = False) -> None:
        """Make leased lanes due at once: this process's, or those of one that is surely dead."""
        held = col(Lane.owner).is_not(None) if everyones else col(Lane.owner) == self.owner
        tx.exec(update(Lane).where(held).values(owner=None, due_at=tx.now, fence=Lane.fence + 1))
        tx.signals.add(Signal.DUE)

    def _lease(self, lane: Lane) -> Lease:
        return Lease(self.database, lane.thread_id, lane.kind, lane.fence, lane.channel)


class _Wanted:
    """The lanes that a process has room for."""

    def __init__(self, kinds: frozenset[LaneKind], only_unowned: bool) -> None:
        fits = [or_(false(), *(col(Lane.kind) == kind for kind in sorted(kinds)))]
        if only_unowned:
            fits.append(col(Lane.owner).is_(None))
        self.oldest = (
            select(Lane)
            .where(*fits, col(Lane.due_at) <= bindparam("now"))
            .order_by(col(Lane.due_at))
            .limit(_CLAIMS_AT_ONCE)
            .with_for_update(skip_locked=True)
        )
        self.due = Query(self.oldest)
        times: Any = select(Lane.due_at).where(*fits, col(Lane.due_at).is_not(None))
        self.soonest: Query[Any] = Query(times.order_by(col(Lane.due_at)).limit(1))


_wanted = cache(_Wanted)


def _in_fair_order(
    tx: Transaction, oldest: list[Lane], in_use: Collection[Lease], wanted: _Wanted
) -> list[Lane]:
    """Not all of it fits, so the channel with the least under way goes first."""
    lanes, more = [*oldest], oldest
    while len(more) == _CLAIMS_AT_ONCE and len(lanes) < 8 * _CLAIMS_AT_ONCE:
        unseen = col(Lane.channel).not_in({lane.channel for lane in lanes})
        lanes += (more := tx.exec(wanted.oldest.where(unseen).params(now=tx.now)))
    load = Counter((lease.kind, lease.channel) for lease in in_use)
    ranks = []
    for lane in lanes:
        ranks.append(load[lane.kind, lane.channel])
        load[lane.kind, lane.channel] += 1
    return [lane for _, lane in sorted(zip(ranks, lanes, strict=True), key=lambda pair: pair[0])]
