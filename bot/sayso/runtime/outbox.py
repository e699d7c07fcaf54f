"""One lane of one thread's outbox, as a courier sees it."""

import asyncio
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from pydantic import ValidationError

from sayso.agent.run import clients
from sayso.agent.services import Services
from sayso.domain.directory import CannotTellYet
from sayso.domain.ids import is_person
from sayso.domain.inputs import Firing, Message
from sayso.domain.notices import (
    NOTICE,
    ClientOpening,
    Detour,
    Forwardable,
    Hint,
    Notice,
    Opening,
    PrivateResult,
    SecondLook,
    Seen,
    SharedFile,
)
from sayso.runtime import undelivered
from sayso.store import blobs
from sayso.store.engine.database import StoreError
from sayso.store.lanes.leases import Change, Lease, StepReport
from sayso.store.maintenance.sqlite_file import scrub
from sayso.store.outbox import messages_in
from sayso.store.routing import take_root
from sayso.store.tables import LaneKind, OutboxItem, Root
from sayso.store.thread import ThreadState

_EXTRAS_AT_ONCE = 5
_LOOK_UP_AGAIN = 10
_LEASES_TO_LAND = 4


@dataclass(frozen=True)
class Delivery:
    id: int
    mark: str
    """Unique to this delivery, so that it can be recognised once it is posted."""
    channel: str
    thread_ts: str | None
    notice: Notice
    version: int
    is_new_post: bool
    is_copy: bool
    """It goes to a person, away from its thread."""
    is_orphaned: bool
    """Its root is deleted, so nothing may be sent under it."""
    parts: tuple[str, ...]
    """What has been posted of it so far."""
    in_doubt: bool
    """Whether an earlier attempt may have reached Slack without our learning of it."""
    is_shown: bool
    """Whether Slack may be showing an earlier version."""
    recheck: bool
    failures: int

    @property
    def messages(self) -> list[str]:
        return messages_in(self.parts)

    @property
    def detour(self) -> Detour | None:
        return self.notice.detour if isinstance(self.notice, Forwardable) else None


class DeliveryQueue:
    """What a courier reports is saved when it asks for the next delivery, and none is in hand."""

    def __init__(
        self, lease: Lease, services: Services, deliveries: Iterable[Delivery] | None
    ) -> None:
        self._lease = lease
        self._services = services
        self._deliveries = deque(deliveries or ())
        self._reports: list[StepReport] = []
        self._had_private_text = False

    async def next(self) -> Delivery | None:
        """None ends the courier's turn: nothing is due, and the lease is released."""
        if not self._deliveries:
            reports, self._reports = self._reports, []
            due = partial(due_deliveries, self._lease.kind)
            deliveries = await self._lease.commit_once(*reports, then=due)
            if self._had_private_text:
                self._had_private_text = False
                with suppress(StoreError):  # Then the log's pages go at a later checkpoint.
                    await asyncio.to_thread(scrub, self._lease.database)
            self._deliveries += deliveries or ()
        delivery = self._deliveries.popleft() if self._deliveries else None
        self._had_private_text |= bool(delivery and isinstance(delivery.notice, PrivateResult))
        return delivery

    async def content(self, file: SharedFile) -> bytes:
        return await blobs.load(self._lease.database, file.blob)

    def posted(self, delivery: Delivery, ts: str) -> None:
        """One part is in Slack, and more follow."""

        def note(thread: ThreadState) -> None:
            item = thread.get(OutboxItem, delivery.id)
            item.parts, item.in_doubt, item.failures = [*item.parts, ts], False, 0
            self._plan_second_look(thread, delivery)

        self._reports.append(_report(delivery, note))

    def delivered(self, delivery: Delivery, last_ts: str | None = None) -> None:
        def note(thread: ThreadState) -> None:
            item = thread.get(OutboxItem, delivery.id)
            item.parts = [*item.parts, last_ts] if last_ts else item.parts
            item.lane, item.in_doubt, item.failures = None, False, 0
            undelivered.erase_if_private(item)
            self._plan_second_look(thread, delivery)
            if isinstance(delivery.notice, Opening) and delivery.is_new_post:
                firing = Firing(schedule_id=delivery.notice.schedule_id, root=item.parts[0])
                take_root(thread, item.parts[0]).inbox.receive(f"firing:{thread.id}", firing)
            if isinstance(delivery.notice, ClientOpening) and delivery.is_new_post:
                clients.take_opening(thread, item.parts[0])
            item.recheck &= delivery.is_new_post or item.version > delivery.version
            # A post that was in doubt may be showing any earlier version.
            shown = 1 if delivery.in_doubt and delivery.is_new_post else delivery.version
            if item.recheck or item.version > shown:
                thread.outbox.queue_edit(item)

        self._reports.append(_report(delivery, note))

    def postpone(self, delivery: Delivery, seconds: float, *, failed: bool = False) -> None:
        def note(thread: ThreadState) -> None:
            item = thread.get(OutboxItem, delivery.id)
            if failed:
                item.failures += 1
            elif not delivery.in_doubt:  # Nothing failed on its way, so nothing new is in Slack.
                item.in_doubt = False
            if delivery.is_new_post or item.version == delivery.version:
                item.not_before = thread.now + timedelta(seconds=seconds)

        self._reports.append(_report(delivery, note))

    def post_again(self, delivery: Delivery, kept: int) -> None:
        """Its message is gone. It is posted afresh, from the part with that index."""

        def note(thread: ThreadState) -> None:
            item = thread.get(OutboxItem, delivery.id)
            item.parts, item.failures = item.parts[:kept], 0
            item.recheck = item.in_doubt = False
            item.lane, item.not_before = LaneKind.POSTS, thread.now
            thread.wake(LaneKind.POSTS)

        self._reports.append(_report(delivery, note))

    def root_is_deleted(self, delivery: Delivery) -> None:
        """Slack's event for that may be late, or may never come."""

        def note(thread: ThreadState) -> None:
            root = _root(thread, thread.get(OutboxItem, delivery.id))
            if root and root.thread_id == thread.id and not root.is_deleted:
                root.is_deleted = True
                gone = Message(channel=root.channel, ts=root.ts, user="", text="")
                deletion = gone.changed("deleted", at=f"{thread.now.timestamp():.6f}")
                thread.inbox.receive(deletion.key, deletion)

        self._reports.append(StepReport(note))

    def drop(self, delivery: Delivery, *, is_shown: bool = True) -> None:
        """Be done with an edit, a reaction, a status or a note, whether or not it was sent."""

        def note(thread: ThreadState) -> None:
            item = thread.get(OutboxItem, delivery.id)
            item.is_shown, item.in_doubt = is_shown, False
            self._plan_second_look(thread, delivery)
            if item.version == delivery.version:
                item.lane, item.failures = None, 0

        self._reports.append(_report(delivery, note))

    async def abandon(self, delivery: Delivery, why: str, *, is_local: bool) -> None:
        """It cannot go where it was meant to. `is_local`: the same might well go elsewhere."""
        notice = delivery.notice
        if not delivery.is_new_post and (delivery.parts or not isinstance(notice, Hint)):
            return self.drop(delivery)
        people: Sequence[str] | None = None
        if undelivered.goes_by_dm(notice, is_local=is_local) and not delivery.is_copy:
            people = await self._lease.transact(undelivered.concerned, notice)
            if people == []:
                try:
                    people = await self._overseers()
                except CannotTellYet:
                    return self.postpone(delivery, _LOOK_UP_AGAIN)

        def note(thread: ThreadState) -> None:
            undelivered.give_up(thread, thread.get(OutboxItem, delivery.id), why, people)

        return self._reports.append(_report(delivery, note))

    def _plan_second_look(self, thread: ThreadState, delivery: Delivery) -> None:
        """An earlier attempt can still land, and whoever made it may die before saying so."""
        if delivery.in_doubt and _has_message(delivery):
            lease = timedelta(seconds=self._services.definition.settings.limits.lease)
            thread.outbox.look_again(delivery.id, lease * _LEASES_TO_LAND)

    async def _overseers(self) -> list[str]:
        settings = self._services.definition.settings
        channel, changes = await self._lease.transact(lambda each: (each.channel, each.changes))
        approvers = settings.channel(channel, changes).approvers
        return await self._services.fact_finder.overseers(approvers, channel)


def due_deliveries(lane: LaneKind, thread: ThreadState) -> list[Delivery] | None:
    """One post, since the posts to each place keep their order, or a few of anything else."""
    is_post, deliveries = lane is LaneKind.POSTS, list[Delivery]()
    while not deliveries:
        items = thread.outbox.unsent(lane)
        items = _next_in_line(items) if is_post else sorted(items, key=lambda item: item.not_before)
        due = [item for item in items if item.not_before <= thread.now]
        if not due:
            thread.release(until=min((item.not_before for item in items), default=None))
            return None
        for item in due[: 1 if is_post else _EXTRAS_AT_ONCE]:
            try:
                delivery = _delivery(thread, item, is_post)
            except ValidationError:
                undelivered.set_aside_unreadable(thread, item)
                continue
            if isinstance(delivery.notice, SecondLook):
                item.lane = None
                _mend(thread, thread.get(OutboxItem, delivery.notice.item_id), recheck=True)
            else:
                deliveries.append(delivery)
                # Committed before the call, so a crash leaves the doubt.
                item.in_doubt = item.is_shown = True
    return deliveries


def _next_in_line(posts: Sequence[OutboxItem]) -> list[OutboxItem]:
    """The first for each place. Progress comes after those, and holds nothing up."""
    progress = [item for item in posts if item.notice.get("kind") == "progress"]
    others = [item for item in posts if item.notice.get("kind") != "progress"]
    firsts = {item.channel: item for item in reversed(others)}
    return [item for item in others if firsts[item.channel] is item] + progress


def _delivery(thread: ThreadState, item: OutboxItem, is_post: bool) -> Delivery:
    assert item.id is not None
    root = _root(thread, item)
    return Delivery(
        id=item.id,
        mark=f"{item.thread_id}-{item.id}",
        channel=item.channel,
        thread_ts=item.thread_ts,
        notice=NOTICE.validate_python(item.notice),
        version=item.version,
        is_new_post=is_post,
        is_copy=is_person(item.channel),
        is_orphaned=bool(root and root.is_deleted),
        parts=tuple(item.parts),
        in_doubt=item.in_doubt,
        is_shown=item.is_shown,
        recheck=item.recheck,
        failures=item.failures,
    )


def _root(thread: ThreadState, item: OutboxItem) -> Root | None:
    return thread.tx.get(Root, (item.channel, item.thread_ts)) if item.thread_ts else None


def _report(delivery: Delivery, note: Change) -> StepReport:
    def overtaken(thread: ThreadState) -> None:
        """The lease was lost with this in flight. It may be a twin, or have undone a later edit."""
        _mend(thread, thread.get(OutboxItem, delivery.id), recheck=delivery.is_new_post)

    return StepReport(note, overtaken if _has_message(delivery) else None)


def _has_message(delivery: Delivery) -> bool:
    is_whisper = isinstance(delivery.notice, Hint) and not delivery.is_new_post
    return not (is_whisper or isinstance(delivery.notice, Seen | SharedFile))


def _mend(thread: ThreadState, item: OutboxItem, *, recheck: bool) -> None:
    """Show it afresh. With `recheck`, its twins are looked for first."""
    item.recheck |= recheck
    item.version, item.is_shown = item.version + 1, True
    if item.lane is not LaneKind.POSTS and item.error is None:
        thread.outbox.queue_edit(item)
