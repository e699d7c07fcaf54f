"""One lane of one thread's outbox, as a courier sees it."""

from dataclasses import dataclass
from datetime import timedelta

from sayso.inputs import Firing, Undelivered
from sayso.notices import (
    NOTICE,
    ApprovalRequest,
    FileProblem,
    Notice,
    Opening,
    Question,
    SharedFile,
)
from sayso.store import blobs
from sayso.store.leases import Lease
from sayso.store.routing import take_root
from sayso.store.tables import LaneKind, OutboxItem
from sayso.store.thread import ThreadState


@dataclass(frozen=True)
class Letter:
    id: int
    mark: str
    """Unique to this letter, so that it can be recognised once it is posted."""
    channel: str
    thread_ts: str | None
    notice: Notice
    version: int
    is_new_post: bool
    parts: tuple[str, ...]
    """The ts of each message posted for it so far."""
    in_doubt: bool
    """Whether the next part may have been posted without our learning of it."""
    failures: int


class Outbox:
    def __init__(self, lease: Lease) -> None:
        self._lease = lease

    async def next(self) -> Letter | None:
        """None ends the courier's turn: nothing is due, and the lease is released."""
        return await self._lease.change(self._next)

    async def content(self, file: SharedFile) -> bytes:
        return await blobs.load(self._lease.database, file.blob)

    async def posted(self, letter: Letter, ts: str) -> None:
        """One part is in Slack, and more follow."""

        def note(thread: ThreadState) -> None:
            item = thread.get(OutboxItem, letter.id)
            item.parts, item.failures = [*item.parts, ts], 0

        await self._lease.change(note)

    async def delivered(self, letter: Letter, last_ts: str | None = None) -> None:
        def note(thread: ThreadState) -> None:
            item = thread.get(OutboxItem, letter.id)
            item.parts = [*item.parts, last_ts] if last_ts else item.parts
            item.lane, item.in_doubt, item.failures = None, False, 0
            if isinstance(letter.notice, Opening):
                firing = Firing(schedule_id=letter.notice.schedule_id, root=item.parts[0])
                take_root(thread, item.parts[0]).receive(f"firing:{thread.id}", firing)
            # A post that was in doubt may be showing any earlier version.
            if item.version > (1 if letter.in_doubt else letter.version):
                item.lane = LaneKind.EXTRAS
                thread.wake(LaneKind.EXTRAS)

        await self._lease.change(note)

    async def postpone(self, letter: Letter, seconds: float, *, failed: bool = False) -> None:
        def note(thread: ThreadState) -> None:
            item = thread.get(OutboxItem, letter.id)
            item.failures += failed
            # Unless something failed on its way, nothing new can be in Slack.
            item.in_doubt &= failed or letter.in_doubt
            if letter.is_new_post or item.version == letter.version:
                item.not_before = thread.now + timedelta(seconds=seconds)

        await self._lease.change(note)

    async def abandon(self, letter: Letter, why: str) -> None:
        def note(thread: ThreadState) -> None:
            item = thread.get(OutboxItem, letter.id)
            if letter.is_new_post:
                item.lane, item.error = None, why
                thread.record("undelivered", notice=letter.notice.kind, why=why)
                asks = isinstance(letter.notice, ApprovalRequest | Question)
                if asks and thread.is_undeliverable(item.key):
                    report = Undelivered(wait_id=item.key, why=why)
                    thread.receive(f"undelivered:{letter.mark}", report)
                elif isinstance(letter.notice, Opening):
                    firing = Firing(schedule_id=letter.notice.schedule_id, root=None, why_not=why)
                    thread.receive(f"firing:{thread.id}", firing)
                elif isinstance(letter.notice, SharedFile):
                    because = f"Slack refused to post it ({why})."
                    problem = FileProblem(name=letter.notice.name, why=because, attempt="post")
                    thread.send(problem, item.thread_ts)
            elif item.version == letter.version:
                item.lane = None

        await self._lease.change(note)

    def _next(self, thread: ThreadState) -> Letter | None:
        items = thread.unsent(self._lease.kind)
        posting = self._lease.kind is LaneKind.POSTS
        candidates = items[:1] if posting else items  # Posts keep their order.
        item = min(candidates, key=lambda item: item.not_before, default=None)
        if item is None or item.not_before > thread.now:
            thread.release(until=item.not_before if item else None)
            return None
        assert item.id is not None
        letter = Letter(
            id=item.id,
            mark=f"{thread.id}-{item.id}",
            channel=item.channel,
            thread_ts=item.thread_ts,
            notice=NOTICE.validate_python(item.notice),
            version=item.version,
            is_new_post=posting,
            parts=tuple(item.parts),
            in_doubt=item.in_doubt,
            failures=item.failures,
        )
        item.in_doubt = posting  # Committed before the post, so that a crash leaves the doubt.
        return letter
