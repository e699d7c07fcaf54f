"""Claims lanes as they fall due, and runs one task for each."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

import structlog
from apscheduler.schedulers.asyncio import AsyncIOScheduler

from sayso.store.database import Database, Signal, StoreError
from sayso.store.leases import Lease, LeaseLost, Leases
from sayso.store.tables import LaneKind, new_id

log = structlog.get_logger()

_SHORTEST_SLEEP = timedelta(milliseconds=10)
_TERM_SHARE = 0.9  # The rest of `limits.lease` is for noticing that it has lapsed.
_OUTAGE_RETRY = 0.5


@dataclass(frozen=True)
class Crew:
    """What works one kind of lane, and in how many threads at once."""

    work: Callable[[Lease], Awaitable[None]]
    size: int


class Worker:
    def __init__(self, database: Database, term: float, crews: Mapping[LaneKind, Crew]) -> None:
        self._database = database
        self._crews = crews
        self._leases = Leases(database, new_id(), timedelta(seconds=term * _TERM_SHARE))
        self._tasks: dict[Lease, asyncio.Task[None]] = {}
        self._signalled = {signal: asyncio.Event() for signal in Signal}
        self._claiming = True
        self._full: set[LaneKind] = set()
        self._timers = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
        self._wake_at = datetime.now(UTC)
        self.has_started = False

    async def run(self) -> None:
        """Work until cancelled, then hand back every lease."""
        database = self._database
        database.on_signal = lambda signal: self._signalled[signal].set()
        # On SQLite this is the only server, so any lease belongs to one that died.
        await database.insist(self._leases.hand_back, everyones=not database.is_postgres)
        beat = self._leases.term.total_seconds() / 3
        self._timers.add_job(self._signal, "interval", args=list(Signal), seconds=beat)
        self._timers.start()
        try:
            await asyncio.gather(
                self._on(Signal.DUE, self._claim),
                self._on(Signal.REVOKED, self._renew),
                database.listen(),
            )
        finally:
            self._timers.shutdown(wait=False)
            for task in self._tasks.values():
                task.cancel()
            await asyncio.gather(*self._tasks.values(), return_exceptions=True)
            with suppress(StoreError):
                await database.transact(self._leases.hand_back)

    async def drain(self, grace: float) -> None:
        """Take no new work, and give what is in hand some time to finish."""
        self._claiming = False
        if self._tasks:
            await asyncio.wait(self._tasks.values(), timeout=grace)

    async def _signal(self, *signals: Signal) -> None:
        for signal in signals:
            self._signalled[signal].set()

    async def _on(self, signal: Signal, respond: Callable[[], Awaitable[None]]) -> None:
        is_failing = False
        while await self._signalled[signal].wait():
            self._signalled[signal].clear()
            try:
                await respond()
            except StoreError as error:
                if not is_failing:
                    log.error("database unavailable", error=str(error))
                is_failing = True
                await asyncio.sleep(_OUTAGE_RETRY)
                await self._signal(*Signal)
            else:
                is_failing = False

    async def _claim(self) -> None:
        if not self._claiming:
            return
        busy = Counter(lease.kind for lease in self._tasks)
        room = {kind: crew.size - busy[kind] for kind, crew in self._crews.items()}
        self._full = set(self._crews)  # Any may be, by the time that the answer comes.
        leases, until_due = await self._database.transact(
            self._leases.claim, room, set(self._tasks)
        )
        self.has_started = True
        taken = Counter(lease.kind for lease in leases)
        self._full = {kind for kind, free in room.items() if taken[kind] >= free}
        for lease in leases:
            self._tasks[lease] = asyncio.create_task(self._work(lease))
            self._tasks[lease].add_done_callback(partial(self._ended, lease))
        if until_due is not None:
            at = datetime.now(UTC) + max(until_due, _SHORTEST_SLEEP)
            # An earlier wake-up will look again, and setting a timer is not cheap.
            if not datetime.now(UTC) < self._wake_at <= at:
                self._wake_at = at
                self._timers.add_job(
                    self._signal, "date", [Signal.DUE], run_date=at, id="due", replace_existing=True
                )

    async def _renew(self) -> None:
        if self._tasks:
            renew = partial(self._leases.renew, in_use=set(self._tasks))
            for lost in await self._database.transact_ahead(renew):
                if task := self._tasks.get(lost):
                    task.cancel()

    async def _work(self, lease: Lease) -> None:
        structlog.contextvars.bind_contextvars(thread=lease.thread_id)
        try:
            await self._crews[lease.kind].work(lease)
        except LeaseLost:
            log.debug("lease lost", lane=str(lease.kind))
        except StoreError as error:
            log.warning("work interrupted", lane=str(lease.kind), error=str(error))
            with suppress(LeaseLost):  # The record says where to go on from.
                await self._database.insist(lease.give_back)
        except Exception:  # The lease runs out, and the lane is claimed again.
            log.exception("work interrupted", lane=str(lease.kind))

    def _ended(self, lease: Lease, _: object) -> None:
        del self._tasks[lease]
        if lease.kind in self._full:  # Work may be waiting for this place.
            self._signalled[Signal.DUE].set()
