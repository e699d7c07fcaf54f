"""Takes lanes as they fall due, and runs one task for each."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any, Generic, TypeVar

import structlog

from sayso.agent.run.alerts import alert_admins
from sayso.domain.ids import is_dm
from sayso.domain.notices import Alert
from sayso.store.engine.database import Database, Signal, StoreError, Transaction
from sayso.store.lanes.capacity import Capacity
from sayso.store.lanes.claims import Leases
from sayso.store.lanes.leases import Lease, LeaseLost
from sayso.store.lanes.setbacks import Rest, mend_lanes, set_aside
from sayso.store.tables import Lane, LaneKind, new_id
from sayso.store.thread import ThreadState, open_thread

log = structlog.get_logger()

S = TypeVar("S")

_SHORTEST_SLEEP = timedelta(milliseconds=10)
_TERM_SHARE = 0.9  # The rest of `limits.lease` is for noticing that it has lapsed.
_OUTAGE_RETRY = 0.5
_DRAIN_POLL = 0.02
_TAKEN_AT_ONCE = 6  # An admin's change can wake every thread, and its transaction must stay brief.
_IN_ORDER = list(LaneKind)  # Couriers come last, since the others queue their notices.


@dataclass(frozen=True)
class LaneHandler(Generic[S]):
    """What works one kind of lane, and in how many threads at once."""

    first_step: Callable[[ThreadState], S | None]
    """For the transaction that wakes the lane. None if there is none, and it has released it."""
    work: Callable[[Lease, S | None], Awaitable[None]]
    """Until the lane is released. A lane that was claimed comes without its first step."""
    size: int


class Worker:
    def __init__(
        self, database: Database, term: float, handlers: Mapping[LaneKind, LaneHandler[Any]]
    ) -> None:
        self._database = database
        self._handlers = handlers
        self._leases = Leases(database, new_id(), timedelta(seconds=term * _TERM_SHARE))
        self._beat = self._leases.term / 3
        self._tasks: dict[Lease, asyncio.Task[None]] = {}
        self._signalled = {signal: asyncio.Event() for signal in Signal}
        look_again = self._signalled[Signal.DUE].set
        self._capacity = Capacity(
            {kind: handler.size for kind, handler in handlers.items()},
            on_vacancy=partial(asyncio.get_running_loop().call_soon_threadsafe, look_again),
        )
        self._failing: set[tuple[str, LaneKind]] = set()
        self._claiming = False
        self._alarm: asyncio.TimerHandle | None = None
        self._has_ended = False
        self.has_started = False

    async def run(self) -> None:
        """Work until cancelled, then hand back every lease."""
        database = self._database
        database.on_signal = lambda signal: self._signalled[signal].set()
        # On SQLite this is the only server, so any lease belongs to one that died.
        await database.transact_until_up(self._leases.hand_back, everyones=not database.is_postgres)
        database.run_woken_lanes, self._claiming = self._run_woken_lanes, True
        try:
            await asyncio.gather(
                self._keep_beat(),
                self._on(Signal.DUE, self._claim),
                self._on(Signal.REVOKED, self._renew),
                database.listen(),
            )
        finally:
            self._claiming, self._has_ended = False, True
            for task in self._tasks.values():
                task.cancel()
            await asyncio.gather(*self._tasks.values(), return_exceptions=True)
            with suppress(StoreError):
                await database.transact(self._leases.hand_back)

    async def drain(self, grace: float) -> None:
        """Take no new work, and give what is in hand some time to finish."""
        self._claiming = False
        with suppress(TimeoutError):
            async with asyncio.timeout(grace):
                while self._capacity.any_taken:  # Its task may still be waiting for a commit.
                    await asyncio.sleep(_DRAIN_POLL)

    async def _keep_beat(self) -> None:
        """This and the alarm go by the event loop's clock, which is monotonic."""
        while True:
            await asyncio.sleep(self._beat.total_seconds())
            self._signal_all()

    def _signal_all(self) -> None:
        for signalled in self._signalled.values():
            signalled.set()

    async def _on(self, signal: Signal, respond: Callable[[], Awaitable[None]]) -> None:
        is_failing = False
        while await self._signalled[signal].wait():
            self._signalled[signal].clear()
            try:
                await respond()
            except Exception as error:
                if not isinstance(error, StoreError):
                    if not is_failing:
                        log.exception("could not read the lanes")
                    with suppress(StoreError):
                        await self._database.transact(mend_lanes)
                elif not is_failing:
                    log.error("database unavailable", error=str(error))
                is_failing = True
                await asyncio.sleep(_OUTAGE_RETRY)
                self._signal_all()
            else:
                is_failing = False

    def _run_woken_lanes(self, tx: Transaction) -> None:
        """Lease what a transaction has woken, and take its first step, in the same commit.

        A step may wake more lanes. So one commit can hold a click, intake's reading of it, and the
        pass of the loop that marks the call as started. What is left over goes to `_claim`.
        """
        if not (self._claiming and self.has_started):
            return
        left: set[Lane] = set()
        for _ in range(_TAKEN_AT_ONCE):
            if not tx.woken:
                break
            tx.woken.remove(lane := min(tx.woken, key=lambda lane: _IN_ORDER.index(lane.kind)))
            if lane.owner or not lane.due_at:
                continue
            if lane.due_at > tx.now:
                tx.after_commit.append(partial(self._look_again_in, lane.due_at - tx.now))
            elif (lane.thread_id, lane.kind) in self._failing:
                left.add(lane)  # Its step would undo this transaction too.
            elif self._capacity.take(tx, lane.kind, out_of_turn=True):
                tx.after_commit.append(self._begin(tx, lane))
            else:
                left.add(lane)
        tx.woken |= left

    def _begin(self, tx: Transaction, lane: Lane) -> Callable[[], None]:
        lease = self._leases.take(tx, lane)
        step = self._handlers[lane.kind].first_step(lease.thread(tx))
        if step is None:
            return partial(self._capacity.give_back, lane.kind)
        return partial(self._start, lease, step)

    async def _claim(self) -> None:
        if not self._claiming:
            return
        leases, until_due = await self._database.transact(
            self._leases.claim, self._capacity, set(self._tasks)
        )
        self.has_started = True
        self._capacity.queue_was_served()
        for lease in leases:
            self._start(lease, None)
        if until_due is not None:
            self._look_again_in(until_due)

    def _look_again_in(self, delay: timedelta) -> None:
        loop = asyncio.get_running_loop()
        at = loop.time() + max(delay, _SHORTEST_SLEEP).total_seconds()
        if self._alarm:
            if self._alarm.when() <= at:
                return  # The look that it brings sets the next.
            self._alarm.cancel()
        self._alarm = loop.call_at(at, self._ring)

    def _ring(self) -> None:
        self._alarm = None
        self._signalled[Signal.DUE].set()

    async def _renew(self) -> None:
        if self._tasks:
            renew = partial(self._leases.renew, in_use=set(self._tasks))
            for lost in await self._database.transact_in_reserve(renew):
                if task := self._tasks.get(lost):
                    task.cancel()

    def _start(self, lease: Lease, step: object) -> None:
        if not self._has_ended:  # Or else the lease is being handed back.
            task = asyncio.create_task(self._work(lease, step), context=Context())
            task.add_done_callback(partial(self._ended, lease))
            self._tasks[lease] = task

    async def _work(self, lease: Lease, step: object) -> None:
        structlog.contextvars.bind_contextvars(thread=lease.thread_id)
        lane = lease.thread_id, lease.kind
        try:
            await self._handlers[lease.kind].work(lease, step)
        except LeaseLost:
            log.debug("lease lost", lane=str(lease.kind))
        except Exception as error:
            may_be_an_outage = isinstance(error, StoreError) and lane not in self._failing
            self._failing.add(lane)
            if may_be_an_outage:
                log.warning("work interrupted", lane=str(lease.kind), error=str(error))
                with suppress(LeaseLost):  # The record says where to go on from.
                    await self._database.transact_until_up(lease.give_back)
            else:
                await self._set_aside(lease, error)
        else:
            self._failing.discard(lane)

    async def _set_aside(self, lease: Lease, error: Exception) -> None:
        try:
            rest = await self._database.transact_until_up(_rest_and_alert, lease)
        except LeaseLost:
            log.error("work interrupted", lane=str(lease.kind), exc_info=error)
            return
        report = log.error if rest.is_first else log.debug
        report("work failed, and is set aside", lane=str(lease.kind), exc_info=error)
        self._look_again_in(rest.delay)

    def _ended(self, lease: Lease, _: object) -> None:
        del self._tasks[lease]
        self._capacity.give_back(lease.kind)


def _rest_and_alert(tx: Transaction, lease: Lease) -> Rest:
    if (rest := set_aside(tx, lease)).is_for_admins:
        text = (
            "My work on a thread in {channel} keeps failing, so people there may get no answer. "
            f"I will try again now and then. The log has the error, under {lease.thread_id}."
        )
        alert_admins(tx, Alert(text=text, channel=lease.channel, thread_ts=rest.root))
    if rest.is_for_thread and rest.root:
        way_out = "send `!new`" if is_dm(lease.channel) else "try a new thread"
        text = (
            "Something is wrong on my side, so I may not answer in this thread. I have told the "
            f"admins, and will keep trying. If it cannot wait, {way_out}."
        )
        spare = open_thread(tx, lease.channel)  # Its own records may be what is damaged.
        spare.outbox.send(Alert(text=text, channel=lease.channel), rest.root)
    return rest
