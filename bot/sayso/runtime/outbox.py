"""One lane of one thread's outbox, as a courier sees it."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from sayso.domain.events import EventKind
from sayso.domain.inputs import Firing, Undelivered
from sayso.domain.notices import (
    NOTICE,
    FileProblem,
    Hint,
    Notice,
    Opening,
    Seen,
    SharedFile,
)
from sayso.store import blobs
from sayso.store.lanes.leases import Change, Lease, StepReport
from sayso.store.routing import take_root
from sayso.store.tables import LaneKind, OutboxItem, Wait
from sayso.store.thread import ThreadState

_EXTRAS_AT_ONCE = 5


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
    parts: tuple[str, ...]
    """The ts of each message posted for it so far."""
    in_doubt: bool
    """Whether the next part may have been posted without our learning of it."""
    recheck: bool
    failures: int


class DeliveryQueue:
    """What a courier reports is saved when it asks for the next delivery, and none is in hand."""

    def __init__(self, lease: Lease, deliveries: Iterable[Delivery] | None) -> None:
        self._lease = lease
        self._deliveries = deque(deliveries or ())
        self._reports: list[StepReport] = []

    async def next(self) -> Delivery | None:
        """None ends the courier's turn: nothing is due, and the lease is released."""
        if not self._deliveries:
            reports, self._reports = self._reports, []
            due = partial(due_deliveries, self._lease.kind)
            deliveries = await self._lease.commit_once(*reports, then=due)
            self._deliveries += deliveries or ()
        return self._deliveries.popleft() if self._deliveries else None

    async def content(self, file: SharedFile) -> bytes:
        return await blobs.load(self._lease.database, file.blob)

    async def posted(self, delivery: Delivery, ts: str) -> None:
        """One part is in Slack, and more follow."""

        def note(thread: ThreadState) -> None:
            item = thread.get(OutboxItem, delivery.id)
            item.parts, item.failures = [*item.parts, ts], 0

        await self._lease.commit_once(_report(delivery, note), then=lambda _: None)

    def delivered(self, delivery: Delivery, last_ts: str | None = None) -> None:
        def note(thread: ThreadState) -> None:
            item = thread.get(OutboxItem, delivery.id)
            item.parts = [*item.parts, last_ts] if last_ts else item.parts
            item.lane, item.in_doubt, item.failures = None, False, 0
            if isinstance(delivery.notice, Opening) and delivery.is_new_post:
                firing = Firing(schedule_id=delivery.notice.schedule_id, root=item.parts[0])
                take_root(thread, item.parts[0]).inbox.receive(f"firing:{thread.id}", firing)
            item.recheck &= delivery.is_new_post or item.version > delivery.version
            # A post that was in doubt may be showing any earlier version.
            if item.recheck or item.version > (1 if delivery.in_doubt else delivery.version):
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

    def abandon(self, delivery: Delivery, why: str) -> None:
        def note(thread: ThreadState) -> None:
            item = thread.get(OutboxItem, delivery.id)
            if delivery.is_new_post:
                item.lane, item.error = None, why
                thread.log_event(EventKind.UNDELIVERED, notice=delivery.notice.kind, why=why)
                wait = thread.tx.get(Wait, item.key)  # A wait's notices have its id as their key.
                if wait and wait.call_id and thread.outbox.is_undeliverable(item.key):
                    report = Undelivered(wait_id=item.key, why=why)
                    thread.inbox.receive(f"undelivered:{delivery.mark}", report)
                elif isinstance(delivery.notice, Opening):
                    firing = Firing(schedule_id=delivery.notice.schedule_id, root=None, why_not=why)
                    thread.inbox.receive(f"firing:{thread.id}", firing)
                elif isinstance(delivery.notice, SharedFile):
                    because = f"Slack refused to post it ({why})."
                    problem = FileProblem(name=delivery.notice.name, why=because, attempt="post")
                    thread.outbox.send(problem, item.thread_ts)
            elif item.version == delivery.version:
                item.lane = None

        self._reports.append(_report(delivery, note))


def due_deliveries(lane: LaneKind, thread: ThreadState) -> list[Delivery] | None:
    """One post, since posts keep their order, or a few of anything else."""
    is_post, items = lane is LaneKind.POSTS, thread.outbox.unsent(lane)
    items = items[:1] if is_post else sorted(items, key=lambda item: item.not_before)
    due = [item for item in items[:_EXTRAS_AT_ONCE] if item.not_before <= thread.now]
    if not due:
        thread.release(until=items[0].not_before if items else None)
        return None
    deliveries = [_delivery(item, is_post) for item in due]
    for item in due:
        item.in_doubt = is_post  # Committed before the post, so that a crash leaves the doubt.
    return deliveries


def _delivery(item: OutboxItem, is_post: bool) -> Delivery:
    assert item.id is not None
    return Delivery(
        id=item.id,
        mark=f"{item.thread_id}-{item.id}",
        channel=item.channel,
        thread_ts=item.thread_ts,
        notice=NOTICE.validate_python(item.notice),
        version=item.version,
        is_new_post=is_post,
        parts=tuple(item.parts),
        in_doubt=item.in_doubt,
        recheck=item.recheck,
        failures=item.failures,
    )


def _report(delivery: Delivery, note: Change) -> StepReport:
    def overtaken(thread: ThreadState) -> None:
        """The lease was lost with this in flight. It may be a twin, or have undone a later edit."""
        item = thread.get(OutboxItem, delivery.id)
        item.recheck |= delivery.is_new_post
        item.version += 1
        if item.lane is not LaneKind.POSTS and item.error is None:
            thread.outbox.queue_edit(item)

    return StepReport(
        note, None if isinstance(delivery.notice, Hint | Seen | SharedFile) else overtaken
    )
