"""Which thread an input belongs to."""

from datetime import timedelta

from sqlmodel import col, delete, exists, select

from sayso.domain.inputs import AnyClick, Backfill, Message, OutcomeCheck, Stop, UndoClick
from sayso.store import undos
from sayso.store.client_requests import thread_under
from sayso.store.engine.database import Transaction
from sayso.store.tables import Call, InboxItem, InboxState, Origin, Root, Run, Stray, Thread, Wait
from sayso.store.thread import ThreadState, open_thread

_DM_STAYS_OPEN = timedelta(hours=1)
_STRAYS_KEPT = timedelta(minutes=15)  # Longer than Slack goes on retrying.
_LATE = timedelta(seconds=3)


Filed = tuple[ThreadState, InboxItem | None]
"""The thread, and the new item in its inbox unless the input was a repeat."""


def file_message(tx: Transaction, message: Message) -> Filed | None:
    """Opens a thread if the message asks for one. None if it is none of the bot's business."""
    place = (message.channel, message.root)
    root = tx.get(Root, place)
    if request := _request_meant_by(tx, message, root):
        return request, request.inbox.receive(message.key, message)
    if root is None and (message.opens_thread or message.thread_ts):
        tx.lock(message.channel)  # Another event may be opening this very thread.
        root = tx.get(Root, place)
    if root is not None:
        return _file_under(ThreadState(tx, root.thread_id), root, message)
    if message.opens_thread:
        return _open_root(tx, message)
    if message.thread_ts:
        in_channel = col(Stray.channel) == message.channel
        tx.exec(delete(Stray).where(in_channel, col(Stray.at) < tx.now - _STRAYS_KEPT))
        tx.merge(Stray(channel=message.channel, ts=message.root, at=tx.now))
    return None


def file_click(tx: Transaction, channel: str, key: str, click: AnyClick) -> Filed | None:
    """None if it names nothing that is on record."""
    if isinstance(click, UndoClick):
        undo = undos.locked(tx, click.call_id)
        own = undos.own_thread(tx, undo) if undo else None
        return (own, own.inbox.receive(key, click)) if own else None
    target: Wait | Call | Run | Root | None
    if isinstance(click, OutcomeCheck):
        target = tx.get(Call, click.call_id)
    elif not isinstance(click, Stop):
        target = tx.get(Wait, click.wait_id)
    elif click.run_id:
        target = tx.get(Run, click.run_id)
    else:
        target = tx.get(Root, (channel, click.thread_ts or ""))
    if target is None:
        return None
    thread = ThreadState(tx, target.thread_id)
    return thread, thread.inbox.receive(key, click)


def _request_meant_by(tx: Transaction, message: Message, root: Root | None) -> ThreadState | None:
    """Talk under a client's card is a thread of its own, which comes first while it is busy."""
    if not (
        message.may_be_about_a_card and (found := thread_under(tx, message.channel, message.root))
    ):
        return None
    talk = ThreadState(tx, root.thread_id) if root else None
    is_busy = talk and (talk.live_run or talk.open_waits() or talk.inbox.has(InboxState.UNREAD))
    return None if is_busy else ThreadState(tx, found)


def _file_under(thread: ThreadState, root: Root, message: Message) -> Filed:
    item = thread.inbox.receive(message.key, message)
    original = f"{message.channel}:{message.changed_ts}"
    if _is_late(thread, item) or (item and message.change and not thread.inbox.has_key(original)):
        thread.row.has_gap = True
    if message.change == "deleted" and message.changed_ts == root.ts and not message.leaves_stub:
        root.is_deleted = True
    return thread, item


def _open_root(tx: Transaction, message: Message) -> Filed:
    thread = _ongoing_dm(tx, message) or open_thread(tx, message.channel)
    thread.row.active_at = tx.now
    thread.add(Root(channel=message.channel, ts=message.root, thread_id=thread.id))
    item = thread.inbox.receive(message.key, message)
    # Replies can overtake their root, and a root that comes late may have lost some on the way.
    if _is_late(thread, item) or tx.get(Stray, (message.channel, message.root)):
        thread.row.has_gap = True
    if message.thread_ts or thread.row.has_gap:
        thread.inbox.receive(
            f"backfill:{message.key}", Backfill(root=message.root, joined_ts=message.ts)
        )
    return thread, item


def _is_late(thread: ThreadState, item: InboxItem | None) -> bool:
    return item is not None and thread.now - item.sent_at > _LATE


def _ongoing_dm(tx: Transaction, message: Message) -> ThreadState | None:
    if not message.in_dm or message.thread_ts or message.command == "new":
        return None
    is_scheduled = exists().where(
        col(Run.thread_id) == Root.thread_id, col(Run.origin) == Origin.SCHEDULE
    )
    roots = select(Root).where(Root.channel == message.channel, ~is_scheduled)
    roots = roots.order_by(col(Root.ts).desc())
    if latest := tx.exec(roots.limit(1)).first():
        thread = ThreadState(tx, latest.thread_id)
        if tx.now - thread.row.active_at < _DM_STAYS_OPEN or thread.live_run:
            return thread
    return None


def take_root(thread: ThreadState, ts: str) -> ThreadState:
    """Hang a thread from the bot's own post. A quick mention may have opened another there."""
    thread.tx.lock(thread.channel)
    if root := thread.tx.get(Root, (thread.channel, ts)):
        return ThreadState(thread.tx, root.thread_id)
    thread.add(Root(channel=thread.channel, ts=ts, thread_id=thread.id))
    return thread


def threads_at(tx: Transaction, channel: str, ts: str) -> list[str]:
    """The conversation under a message, and the client's request whose card is there."""
    talk = select(Root.thread_id).where(Root.channel == channel, Root.ts == ts)
    is_a_clients = (Thread.channel == channel, col(Thread.client).is_not(None))
    asked = select(Thread.id).where(*is_a_clients, Run.thread_id == Thread.id, Run.thread_ts == ts)
    return [*tx.exec(talk), *tx.exec(asked)]
