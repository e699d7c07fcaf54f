"""Which thread has an alert, and the later posts about it that the thread was sent.

An alert is a row in that thread's inbox. Keys there are unique, so no alert has two threads.
"""

from dataclasses import dataclass
from datetime import datetime

from sqlmodel import col, func, select

from sayso.domain.inputs import Message
from sayso.store.tables import InboxItem, InboxState, Root
from sayso.store.thread import ThreadState

_COPY = "repeat:"
_IS_COPY = col(InboxItem.key).startswith(_COPY)


@dataclass(frozen=True)
class Holder:
    """The thread that has an alert, and the post that it hangs from."""

    thread: ThreadState
    root: Root
    post: InboxItem


def holder_of(asking: ThreadState, alert: str) -> Holder | None:
    """Until the transaction ends, nobody else can ask about this alert."""
    tx = asking.tx
    tx.lock(_key(asking, alert))
    if (mark := _item(asking, _key(asking, alert))) is None:
        return None
    thread = ThreadState(tx, mark.thread_id)
    root = root_of(thread)
    post = root and _item(thread, f"{root.channel}:{root.ts}")
    return Holder(thread, root, post) if root and post else None


def root_of(thread: ThreadState) -> Root | None:
    """None once it has been deleted."""
    return thread.tx.exec(select(Root).filter_by(thread_id=thread.id, is_deleted=False)).first()


def hold(thread: ThreadState, alert: str) -> None:
    """Call `holder_of` first, for its lock."""
    key = _key(thread, alert)
    if mark := _item(thread, key):
        mark.thread_id = thread.id
    else:
        thread.add(
            InboxItem(
                thread_id=thread.id,
                key=key,
                user=None,
                payload={},
                state=InboxState.CLOSED,
                sent_at=thread.now,
            )
        )


def send_copy(thread: ThreadState, post: Message) -> None:
    thread.inbox.receive(f"{_COPY}{post.key}", post)


def is_copy(item: InboxItem) -> bool:
    return item.key.startswith(_COPY)


def copies_read(thread: ThreadState) -> tuple[int, datetime]:
    """How many intake has taken, and the time of the latest. There must be one."""
    tally = select(func.count(), func.max(InboxItem.sent_at)).select_from(InboxItem)
    read = (InboxItem.thread_id == thread.id, InboxItem.state != InboxState.UNREAD)
    count, latest = thread.tx.exec(tally.where(*read, _IS_COPY)).one()
    return count, latest


def _key(thread: ThreadState, alert: str) -> str:
    return f"alert:{thread.channel}:{alert}"


def _item(thread: ThreadState, key: str) -> InboxItem | None:
    return thread.tx.exec(select(InboxItem).filter_by(key=key)).first()
