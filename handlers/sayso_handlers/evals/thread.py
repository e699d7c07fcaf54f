"""A scenario's thread: it takes what the outbox delivers, and tells when the agent is at rest."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from sayso.domain.events import EventKind
from sayso.domain.notices import ApprovalRequest, Hint, Question, Summary
from sayso.domain.transitions import RunStatus, WaitState
from sayso.facade.conversations import FrontDoor, RunReport
from sayso.runtime.outbox import DeliveryQueue


@dataclass(frozen=True)
class ThreadView:
    """The thread at one moment. Each list is oldest first."""

    runs: list[RunReport] = field(default_factory=list)
    open_waits: list[ApprovalRequest | Question] = field(default_factory=list)
    summaries: list[Summary] = field(default_factory=list)
    hints: list[Hint] = field(default_factory=list)

    def events(self, kind: EventKind) -> list[RunReport]:
        return [event for run in self.runs for event in run["events"] if event["kind"] == kind]

    @property
    def progress(self) -> int:
        """Grows with everything that happens, except that an input is turned down."""
        return sum(len(run["events"]) for run in self.runs) - len(self.events(EventKind.REFUSED))

    @property
    def is_finished(self) -> bool:
        return len(self.summaries) == len(self.runs)

    @property
    def is_at_rest(self) -> bool:
        if self.is_finished:
            return True
        if self.runs[-1]["status"] != RunStatus.WAITING or not self.open_waits:
            return False
        # The status lags: a run is still waiting when its input has yet to reach the loop.
        for event in reversed(self.runs[-1]["events"]):
            if event["kind"] in (EventKind.TRANSITION, EventKind.CARD_RAISED):
                return True
            if (
                event["kind"] == EventKind.WAIT_CLOSED
            ):  # After a denial, it waits for the next card.
                return bool(event["state"] == WaitState.DENIED)
            if event["kind"] == EventKind.HEARD:
                break
        return False


class ScenarioThread:
    def __init__(self, door: FrontDoor) -> None:
        self._door = door
        self._wait_ids: dict[str, None] = {}
        self._summaries: dict[int, Summary] = {}
        self._hints: list[Hint] = []
        self._changed = asyncio.Event()
        self._microseconds = 0

    def next_ts(self) -> str:
        self._microseconds = max(self._microseconds + 1, time.time_ns() // 1000)
        return "{}.{:06}".format(*divmod(self._microseconds, 10**6))

    async def deliver(self, outbox: DeliveryQueue) -> None:
        while delivery := await outbox.next():
            outbox.delivered(delivery, self.next_ts() if delivery.is_new_post else None)
            match notice := delivery.notice:
                case ApprovalRequest() | Question():
                    self._wait_ids[notice.wait_id] = None
                case Summary():
                    self._summaries[delivery.id] = notice
                case Hint():
                    self._hints.append(notice)
            self._changed.set()

    async def view(self) -> ThreadView:
        # Deliveries first, so that the record is never behind them.
        summaries, hints, door = [*self._summaries.values()], [*self._hints], self._door
        runs = [run | await door.trace(run["id"]) for run in reversed(await door.runs(None))]
        asked = [await door.notice_of(wait_id) for wait_id in [*self._wait_ids]]
        open_waits = [
            each
            for each in asked
            if isinstance(each, ApprovalRequest | Question)
            and each.standing.state is WaitState.OPEN
        ]
        return ThreadView(runs, open_waits, summaries, hints)

    async def until(self, holds: Callable[[ThreadView], bool]) -> ThreadView:
        """Whatever is worth waiting for is committed together with a delivery."""
        while True:
            self._changed.clear()
            if holds(view := await self.view()):
                return view
            await self._changed.wait()
