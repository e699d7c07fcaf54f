"""One thread's records, inside one transaction that holds the thread's lock."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, TypeVar

from pydantic_core import to_jsonable_python
from sqlmodel import col, func, select

from sayso import telemetry
from sayso.domain.inputs import Input, Message
from sayso.domain.messages import estimate_tokens
from sayso.domain.notices import NOTICE, Notice, Post
from sayso.domain.transitions import CallState, WaitKind, WaitState
from sayso.settings import Changes
from sayso.store import queries
from sayso.store.engine.database import Signal, Transaction
from sayso.store.tables import (
    EVERYWHERE,
    Call,
    ChannelChange,
    Event,
    InboxItem,
    InboxState,
    Lane,
    LaneKind,
    OutboxItem,
    Prefix,
    Response,
    Revision,
    Run,
    StoredResult,
    Thread,
    TranscriptMessage,
    Wait,
    new_id,
)
from sayso.store.tables.rows import Row

R = TypeVar("R", bound=Row)

_PROGRESS_SETTLES = timedelta(seconds=1)  # Changes within this time become one edit.


class ThreadState:
    """Rows that are handed out here are saved, with any changes, when the transaction ends."""

    def __init__(self, tx: Transaction, thread_id: str, leased: LaneKind | None = None) -> None:
        self.row = tx.get_one(Thread, thread_id, lock=True)
        self.id = thread_id
        self.channel = self.row.channel
        self.now = tx.now
        self.tx = tx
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

    # Inbox

    def receive(self, key: str, item: Input) -> InboxItem | None:
        """Store an input, unless a copy of it was stored before."""
        if self._has_input(key):
            return None
        self.wake(LaneKind.INTAKE)
        sent_at = self.now
        if isinstance(item, Message):
            sent_at = datetime.fromtimestamp(float(item.ts), UTC)
        return self.add(
            InboxItem(
                thread_id=self.id,
                key=key,
                user=getattr(item, "user", None),
                payload=item.model_dump(mode="json"),
                sent_at=sent_at,
            )
        )

    def note(self, key: str, line: str) -> bool:
        """Leave a line for the model's next turn. False if one was left under that key before."""
        if self._has_input(key):
            return False
        note: Any = {"payload": {"kind": "note"}, "state": InboxState.OVERHEARD, "line": line}
        self.add(InboxItem(thread_id=self.id, key=key, user=None, sent_at=self.now, **note))
        return True

    def _has_input(self, key: str) -> bool:
        return bool(self.tx.fetch(queries.INPUT_WITH_KEY, key=key))

    def inbox(self, *states: InboxState, limit: int | None = None) -> Sequence[InboxItem]:
        return self.tx.fetch(queries.inbox(states, limit), thread_id=self.id)

    def times_heard(self, user: str, since: datetime, *, in_channel: bool = False) -> int:
        """In any thread, or with `in_channel` in any of this channel."""
        self.tx.lock(user)  # Another thread may be about to hear them too.
        if not in_channel:
            return self.tx.fetch(queries.TIMES_HEARD, user=user, since=since)[0]
        recent = (InboxItem.user == user, col(InboxItem.heard_at) > since)
        count = select(func.count()).select_from(InboxItem).join(Thread)
        return self.tx.exec(count.where(*recent, Thread.channel == self.channel)).one()

    # Runs, calls and waits

    @cached_property
    def live_run(self) -> Run | None:
        return next(iter(self.tx.fetch(queries.LIVE_RUN, thread_id=self.id)), None)

    @property
    def run(self) -> Run:
        assert self.live_run is not None
        return self.live_run

    def latest_run(self) -> Run | None:
        runs = select(Run).where(Run.thread_id == self.id).order_by(col(Run.started_at).desc())
        return self.tx.exec(runs.limit(1)).first()

    def earlier_requesters(self) -> set[str]:
        return set().union(*self.tx.fetch(queries.PAST_REQUESTERS, thread_id=self.id))

    def batch(self) -> Sequence[Call]:
        """The calls whose results the model has yet to get, in its order."""
        return self.tx.fetch(queries.BATCH, thread_id=self.id)

    def calls(self, states: Collection[CallState]) -> Sequence[Call]:
        return self.tx.fetch(queries.calls(frozenset(states)), thread_id=self.id)

    def steps(self, skill: Call) -> Sequence[Call]:
        return self.tx.fetch(queries.STEPS, parent_id=skill.id) if skill.is_skill else []

    def latest_calls(self, limit: int) -> list[Call]:
        """The live run's, oldest first, without the steps of skills."""
        return [*reversed(self.tx.fetch(queries.LATEST_CALLS, run_id=self.run.id, limit=limit))]

    def revision(self, call: Call) -> Revision:
        return self.get(Revision, (call.id, call.revision))

    def wait_for(self, call: Call) -> Wait | None:
        """The card of an action's latest revision, or the question that `ask_user` put."""
        kind = WaitKind.APPROVAL if call.is_action else WaitKind.QUESTION
        waits = self.tx.fetch(queries.WAITS_OF_CALL, call_id=call.id)
        return next((w for w in waits if (w.revision, w.kind) == (call.revision, kind)), None)

    def open_waits(self) -> Sequence[Wait]:
        return self.tx.fetch(queries.OPEN_WAITS, thread_id=self.id)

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

    def last_appended_at(self) -> datetime | None:
        return next(iter(self.tx.fetch(queries.LAST_APPENDED_AT, thread_id=self.id)), None)

    def append(self, role: str, content: list[dict[str, Any]]) -> TranscriptMessage:
        self.row.prompt_tokens += estimate_tokens(content)
        return self.add(
            TranscriptMessage(
                thread_id=self.id, epoch=self.row.epoch, role=role, content=content, at=self.now
            )
        )

    def begin_epoch(self, prefix: Prefix) -> None:
        if self.tx.get(Prefix, prefix.digest) is None:
            self.tx.lock(prefix.digest)  # Another thread may be storing the same one.
            self.tx.merge(prefix)
        self.row.prefix = prefix.digest
        self.row.epoch += 1

    def result_names(self) -> list[str]:
        names = select(StoredResult.name).where(StoredResult.thread_id == self.id)
        return list(self.tx.exec(names.order_by(col(StoredResult.name))))

    # Events

    def log_event(
        self, kind: str, *, call: Call | None = None, actor: str | None = None, **data: Any
    ) -> None:
        event = Event(
            channel=self.channel,
            tool=call.tool if call else None,
            thread_id=self.id,
            run_id=self.live_run.id if self.live_run else None,
            call_id=call.id if call else None,
            kind=kind,
            actor=actor,
            data=data,
            at=self.now,
        )
        self.tx.add(event)
        self.tx.after_commit.append(lambda: telemetry.recorded(event))

    def events(self, kind: str) -> Sequence[Event]:
        return self.tx.fetch(queries.EVENTS, run_id=self.run.id, kind=kind)

    def events_after(self, event_id: int) -> Sequence[Event]:
        events = select(Event).where(Event.run_id == self.run.id, col(Event.id) > event_id)
        return self.tx.exec(events.order_by(col(Event.id))).all()

    def past_events(self, kind: str, limit: int) -> list[Event]:
        """The latest of any of the thread's runs, oldest first."""
        runs = select(Run.id).where(Run.thread_id == self.id)
        events = select(Event).where(col(Event.run_id).in_(runs), Event.kind == kind)
        return [*self.tx.exec(events.order_by(col(Event.id).desc()).limit(limit))][::-1]

    # Outbox

    def send(
        self,
        notice: Notice,
        thread_ts: str | None,
        key: str | None = None,
        *,
        channel: str | None = None,
    ) -> None:
        """Queue a notice. One that was sent there under the same key is replaced where it stands.

        It goes to the thread's channel, or to `channel`, where a person's id stands for their DM.
        """
        channel = channel or self.channel
        copies = [copy for copy in self._copies(key) if copy.channel == channel] if key else []
        for copy in copies:
            self._replace(copy, notice.model_dump(mode="json"))
        if not copies:
            lane = LaneKind.POSTS if isinstance(notice, Post) else LaneKind.EXTRAS
            item = OutboxItem(
                thread_id=self.id,
                key=key or new_id(),
                channel=channel,
                thread_ts=thread_ts,
                notice=notice.model_dump(mode="json"),
                lane=lane,
                not_before=self.now,
            )
            self.add(item)
            self.wake(lane)

    def notice(self, key: str) -> Notice | None:
        return next((NOTICE.validate_python(copy.notice) for copy in self._copies(key)), None)

    def places(self, key: str) -> list[tuple[str, str | None]]:
        """The channel and thread of each copy of a notice."""
        return [(copy.channel, copy.thread_ts) for copy in self._copies(key) if not copy.error]

    def keys(self, prefix: str) -> Sequence[str]:
        return self.tx.fetch(queries.KEYS, thread_id=self.id, pattern=f"{prefix}%")

    def is_undeliverable(self, key: str) -> bool:
        return all(copy.error for copy in self._copies(key))

    def amend(self, key: str, **changes: Any) -> None:
        """Change part of a notice, if it was sent."""
        for copy in self._copies(key):
            self._replace(copy, copy.notice | to_jsonable_python(changes))

    def posted_at(self, key: str) -> str | None:
        """The ts of the first message of a notice, once that is known."""
        return next((copy.parts[0] for copy in self._copies(key) if copy.parts), None)

    def unsent(self, lane: LaneKind) -> Sequence[OutboxItem]:
        return self.tx.fetch(queries.UNSENT, thread_id=self.id, lane=lane)

    def _copies(self, key: str) -> Sequence[OutboxItem]:
        return self.tx.fetch(queries.COPIES, thread_id=self.id, key=key)

    def queue_edit(self, item: OutboxItem) -> None:
        """What Slack shows of a notice is out of date."""
        if item.notice["kind"] != "progress" or item.notice["stop_reason"]:
            item.not_before = self.now
        elif item.lane is not LaneKind.EXTRAS:
            item.not_before = self.now + _PROGRESS_SETTLES
        item.lane = LaneKind.EXTRAS
        self.wake(LaneKind.EXTRAS, item.not_before)

    def _replace(self, item: OutboxItem, payload: dict[str, Any]) -> None:
        if payload != item.notice and item.error is None:
            item.notice, item.version = payload, item.version + 1
            if item.lane is not LaneKind.POSTS:
                self.queue_edit(item)


def open_thread(tx: Transaction, channel: str) -> ThreadState:
    """A new one, as yet without a root."""
    return ThreadState(tx, tx.add(Thread(channel=channel, active_at=tx.now)).id)
