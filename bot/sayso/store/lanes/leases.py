"""Using the lease on a lane."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Concatenate, ParamSpec, TypeVar

from sayso.store.engine.database import Database, Transaction
from sayso.store.tables import LaneKind, new_id
from sayso.store.thread import ThreadState

P = ParamSpec("P")
T = TypeVar("T")


class LeaseLost(Exception):
    """The lane was revoked, or taken over. Nothing was written."""


Change = Callable[[ThreadState], None]


@dataclass(frozen=True)
class StepReport:
    """What came of a step, such as a result. It cannot be got again."""

    record: Change
    if_lost: Change | None = None
    """Goes past the fence, to tell of what was done before the lease was known to be lost."""


@dataclass(frozen=True)
class Lease:
    database: Database
    thread_id: str
    kind: LaneKind
    fence: int
    channel: str = field(compare=False)
    """As it was when the lease was taken. A channel's id can change."""

    async def transact(
        self, operation: Callable[Concatenate[ThreadState, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run one transaction on the thread, if this lease still stands."""

        return await self.database.transact(lambda tx: operation(self._open(tx), *args, **kwargs))

    async def commit_once(self, *reports: StepReport, then: Callable[[ThreadState], T]) -> T:
        """Save reports, once and after any outage. The same transaction finds what is next."""
        name = new_id()

        def save(tx: Transaction) -> ThreadState:
            thread = self._open(tx)
            if reports and (lane := thread.lane(self.kind)).kept != name:
                lane.kept = name
                for report in reports:
                    report.record(thread)
            return thread

        def tell_late(tx: Transaction) -> None:
            for report in reports:
                if report.if_lost:
                    report.if_lost(ThreadState(tx, self.thread_id))

        try:
            return await self.database.transact_until_up(lambda tx: then(save(tx)))
        except LeaseLost:
            await self.database.transact_until_up(tell_late)
            raise
        except Exception:  # A fault in what comes next must not take the reports with it.
            await self.database.transact_until_up(save)
            raise

    def give_back(self, tx: Transaction) -> None:
        self._open(tx).release(until=tx.now)

    def thread(self, tx: Transaction) -> ThreadState:
        thread = ThreadState(tx, self.thread_id, self.kind)
        self.database.moves.meet(tx, thread.channel)
        return thread

    def _open(self, tx: Transaction) -> ThreadState:
        thread = self.thread(tx)
        if thread.lane(self.kind).fence != self.fence:
            raise LeaseLost
        return thread
