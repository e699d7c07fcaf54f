"""One thread's records, inside one transaction that holds the thread's lock."""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

from sqlmodel import col, select

from sayso import telemetry
from sayso.domain.events import EventKind
from sayso.domain.messages import RenderedPrefix, estimate_tokens
from sayso.domain.transitions import CallState, WaitKind, WaitState
from sayso.settings import Changes
from sayso.store import queries
from sayso.store.engine.database import Signal, Transaction
from sayso.store.inbox import Inbox
from sayso.store.outbox import Outbox
from sayso.store.tables import (
    EVERYWHERE,
    Call,
    ChannelChange,
    Event,
    Lane,
    LaneKind,
    Prefix,
    Response,
    Revision,
    Run,
    StoredResult,
    Thread,
    TranscriptMessage,
    Wait,
)
from sayso.store.tables.rows import Row

R = TypeVar("R", bound=Row)


class ThreadState:
    """Rows that are handed out here are saved, with any changes, when the transaction ends."""

    def __init__(self, tx: Transaction, thread_id: str, leased: LaneKind | None = None) -> None:
        self.row = tx.get_one(Thread, thread_id, lock=True)
        self.id = thread_id
        self.channel = self.row.channel
        self.now = tx.now
        self.tx = tx
        self.inbox = Inbox(tx, self.row, self.wake)
        self.outbox = Outbox(tx, self.row, self.wake)
        self._leased = leased

    def add(self, row: R) -> R:
        return self.tx.add(row)

    def get(self, table: type[R], key: object) -> R:
        return self.tx.get_one(table, key)

    # What admins have set in Slack

    @cached_property
    def changes(self) -> Changes | None:
        row = self.tx.get(ChannelChange, self.channel)
        return Changes.model_validate(row.changes) if row else None

    @property
    def is_paused(self) -> bool:
        switch = self.tx.get(ChannelChange, EVERYWHERE)
        return switch is not None and switch.paused

    def will_be_resumed(self) -> bool:
        """Whether the resume that ends the pause is sure to find this thread, and wake it."""
        if not self.tx.share_lock(f"changes:{EVERYWHERE}"):
            return False
        return self.tx.get_one(ChannelChange, EVERYWHERE, fresh=True).paused

    # Lanes

    def lane(self, kind: LaneKind) -> Lane:
        lane = self.tx.get(Lane, (self.id, kind), lock=True)
        return lane or self.add(Lane(thread_id=self.id, kind=kind, channel=self.channel))

    def wake(self, kind: LaneKind, at: datetime | None = None) -> None:
        # An owner looks for more work in the transaction that releases, so it needs no waking.
        lane = self.lane(kind)
        if lane.owner is None:
            lane.due_at = min(filter(None, [lane.due_at, at or self.now]))
            self.tx.woken.add(lane)

    def release(self, until: datetime | None = None) -> None:
        """Give up the lease, until the lane is woken or the time comes."""
        assert self._leased is not None
        lane = self.lane(self._leased)
        lane.owner, lane.due_at, lane.fence = None, until, lane.fence + 1
        if until:
            self.tx.woken.add(lane)

    def revoke(self, kind: LaneKind) -> None:
        """Fence off whoever works on a lane, and have their work cancelled."""
        lane = self.lane(kind)
        lane.revoked = lane.fence
        lane.owner, lane.due_at, lane.fence = None, None, lane.fence + 1
        self.tx.signals.add(Signal.REVOKED)

    # Runs, calls and waits

    @cached_property
    def live_run(self) -> Run | None:
        return next(iter(self.tx.fetch(queries.LIVE_RUN, thread_id=self.id)), None)

    @property
    def run(self) -> Run:
        assert self.live_run is not None
        return self.live_run

    def run_of(self, call: Call) -> Run:
        """The live run, or else its own: a job can end when there is none."""
        return self.live_run or self.get(Run, call.run_id)

    def latest_run(self) -> Run | None:
        return next(iter(self.tx.fetch(queries.LATEST_RUN, thread_id=self.id)), None)

    def earlier_requesters(self) -> set[str]:
        return set().union(*self.tx.fetch(queries.PAST_REQUESTERS, thread_id=self.id))

    def steerers(self) -> set[str]:
        """Those who have joined the live run, or denied, answered or continued anything here."""
        deciders = self.tx.fetch(queries.STEERERS, thread_id=self.id)
        return {*filter(None, deciders), *(self.live_run.requesters if self.live_run else ())}

    def batch(self) -> Sequence[Call]:
        """The calls whose results the model has yet to get, in its order."""
        return self.tx.fetch(queries.BATCH, thread_id=self.id)

    def calls(self, states: Collection[CallState]) -> Sequence[Call]:
        return self.tx.fetch(queries.calls(frozenset(states)), thread_id=self.id)

    def steps(self, skill: Call) -> Sequence[Call]:
        """Of a `for_each`, only the latest row, since all before it have settled."""
        if skill.is_bulk:
            return self.latest_rows(skill, 1)
        return self.tx.fetch(queries.STEPS, parent_id=skill.id) if skill.is_skill else []

    def latest_rows(self, bulk: Call, limit: int) -> Sequence[Call]:
        """The latest first."""
        return self.tx.fetch(queries.LATEST_ROWS, parent_id=bulk.id, limit=limit)

    def latest_calls(self, limit: int) -> list[Call]:
        """The live run's, oldest first, without the steps of skills."""
        return [*reversed(self.tx.fetch(queries.LATEST_CALLS, run_id=self.run.id, limit=limit))]

    def revision(self, call: Call) -> Revision:
        return self.get(Revision, (call.id, call.revision))

    def waits_of(self, call: Call) -> Sequence[Wait]:
        return self.tx.fetch(queries.WAITS_OF_CALL, call_id=call.id)

    def card_of(self, call: Call) -> Wait | None:
        """The card of its latest revision, open or not."""
        cards = (wait for wait in self.waits_of(call) if wait.kind is WaitKind.APPROVAL)
        return next((card for card in cards if card.revision == call.revision), None)

    def card_for_rows(self, call: Call) -> Wait | None:
        """That of its `for_each`, if it is a row."""
        return self.card_of(self.get(Call, call.parent_id)) if call.is_row else None

    def open_waits(self, call: Call | None = None) -> Sequence[Wait]:
        waits = self.tx.fetch(queries.OPEN_WAITS, thread_id=self.id)
        return [wait for wait in waits if call is None or wait.call_id == call.id]

    def open_wait(self, kind: WaitKind) -> Wait | None:
        return next((wait for wait in self.open_waits() if wait.kind is kind), None)

    def has_grant(self, holder: str, tool: str, fingerprint: str) -> bool:
        scope = {
            "holder": holder,
            "channel": self.channel,
            "tool": tool,
            "fingerprint": fingerprint,
        }
        return bool(self.tx.fetch(queries.GRANTS, **scope, thread=self.id, now=self.now))

    def responses(self, wait: Wait) -> Sequence[Response]:
        return self.tx.fetch(queries.RESPONSES, wait_id=wait.id)

    def respond(self, wait: Wait, user: str, choice: WaitState, groups: Collection[str]) -> None:
        """A person has one response to a wait: their latest."""
        response = Response(
            wait_id=wait.id, user=user, choice=choice, groups=[*groups], at=self.now
        )
        self.tx.merge(response)

    # Transcript

    def transcript(self) -> Sequence[TranscriptMessage]:
        """What follows the thread's summary, if it has one."""
        after = (self.row.summary or {}).get("until", 0)
        return self.tx.fetch(queries.TRANSCRIPT, thread_id=self.id, after=after)

    def appended_since(self, since: datetime) -> Sequence[TranscriptMessage]:
        return self.tx.fetch(queries.APPENDED_SINCE, thread_id=self.id, since=since)

    def last_appended_at(self) -> datetime | None:
        return next(iter(self.tx.fetch(queries.LAST_APPENDED_AT, thread_id=self.id)), None)

    def append(self, role: str, content: list[dict[str, Any]]) -> TranscriptMessage:
        self.row.prompt_tokens += estimate_tokens(content)
        return self.add(
            TranscriptMessage(
                thread_id=self.id, epoch=self.row.epoch, role=role, content=content, at=self.now
            )
        )

    def begin_epoch(self, prefix: RenderedPrefix) -> None:
        if not self.tx.fetch(queries.PREFIX_WITH_DIGEST, digest=prefix.digest):
            self.tx.lock(prefix.digest)  # Another thread may be storing the same one.
            self.tx.merge(Prefix(**prefix._asdict()))
        self.row.prefix = prefix.digest
        self.row.epoch += 1

    def result_names(self) -> list[str]:
        names = select(StoredResult.name).where(StoredResult.thread_id == self.id)
        return list(self.tx.exec(names.order_by(col(StoredResult.name))))

    # Events

    def log_event(
        self, kind: EventKind, *, call: Call | None = None, actor: str | None = None, **data: Any
    ) -> None:
        event = Event(
            channel=self.channel,
            tool=call.tool if call else None,
            thread_id=self.id,
            run_id=self.live_run.id if self.live_run else call.run_id if call else None,
            call_id=call.id if call else None,
            kind=kind,
            actor=actor,
            data=data,
            at=self.now,
        )
        self.tx.add(event)
        self.tx.after_commit.append(lambda: telemetry.recorded(event))

    def events(self, kind: EventKind) -> Sequence[Event]:
        return self.tx.fetch(queries.EVENTS, run_id=self.run.id, kind=kind)

    def events_after(self, event_id: int) -> Sequence[Event]:
        return self.tx.fetch(queries.EVENTS_AFTER, run_id=self.run.id, after=event_id)

    def past_events(self, kind: EventKind, limit: int) -> list[Event]:
        """The latest of any of the thread's runs, oldest first."""
        return [*self.tx.fetch(queries.PAST_EVENTS, thread=self.id, kind=kind, limit=limit)][::-1]


def open_thread(tx: Transaction, channel: str) -> ThreadState:
    """A new one, as yet without a root."""
    return ThreadState(tx, tx.add(Thread(channel=channel, active_at=tx.now)).id)
