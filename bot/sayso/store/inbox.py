"""One thread's inputs, from when they are stored until the model has seen them."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from sqlmodel import col, func, select

from sayso.domain.inputs import Backfill, Click, Firing, Input, Message
from sayso.store import queries
from sayso.store.engine.database import Transaction
from sayso.store.tables import InboxItem, InboxState, LaneKind, Thread
from sayso.store.tables.threads import NOTE


class Inbox:
    def __init__(self, tx: Transaction, thread: Thread, wake: Callable[..., None]) -> None:
        self._tx = tx
        self._thread = thread
        self._wake = wake

    def receive(self, key: str, item: Input) -> InboxItem | None:
        """Store an input, unless a copy of it was stored before."""
        if self.has_key(key):
            return None
        self._wake(LaneKind.INTAKE)
        ts = item.ts if isinstance(item, Message | Click | Backfill | Firing) else None
        return self._tx.add(
            InboxItem(
                thread_id=self._thread.id,
                key=key,
                user=item.user if isinstance(item, Message | Click) else None,
                payload=item.model_dump(mode="json"),
                sent_at=datetime.fromtimestamp(float(ts), UTC) if ts else self._tx.now,
                stored_at=self._tx.now,
            )
        )

    def note(self, key: str, line: str, state: InboxState = InboxState.OVERHEARD) -> bool:
        """Leave a line for the model's next turn. False if one was left under that key before."""
        if self.has_key(key):
            return False
        note = InboxItem(
            thread_id=self._thread.id,
            key=key,
            user=None,
            payload=NOTE,
            state=state,
            line=line,
            sent_at=self._tx.now,
        )
        self._tx.add(note)
        return True

    def has_key(self, key: str) -> bool:
        return bool(self._tx.fetch(queries.INPUT_WITH_KEY, key=key))

    def has(self, *states: InboxState) -> bool:
        return bool(self.items(*states, limit=1))

    def items(self, *states: InboxState, limit: int | None = None) -> Sequence[InboxItem]:
        """In Slack's order, whatever order they came in."""
        return self._tx.fetch(queries.inbox(states, limit), thread_id=self._thread.id)

    def times_heard(self, user: str, since: datetime, *, in_channel: bool = False) -> int:
        """In any thread, or with `in_channel` in any of this channel."""
        self._tx.lock(user)  # Another thread may be about to hear them too.
        if not in_channel:
            return self._tx.fetch(queries.TIMES_HEARD, user=user, since=since)[0]
        recent = (InboxItem.user == user, col(InboxItem.heard_at) > since)
        count = select(func.count()).select_from(InboxItem).join(Thread)
        return self._tx.exec(count.where(*recent, Thread.channel == self._thread.channel)).one()
