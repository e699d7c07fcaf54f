"""Which thread an input belongs to."""

from datetime import timedelta

from sqlmodel import col, select

from sayso.inputs import Backfill, Choice, Continue, Decision, Message, Stop
from sayso.store.database import Transaction
from sayso.store.tables import Root, Run, Thread, Wait
from sayso.store.thread import ThreadState

_DM_STAYS_OPEN = timedelta(hours=1)
_LATE = timedelta(seconds=3)


def file_message(tx: Transaction, message: Message) -> bool:
    """Store a message in its thread's inbox. False if it is none of the bot's business."""
    root = tx.get(Root, (message.channel, message.root))
    if root is None and message.is_addressed:
        tx.lock(message.channel)  # A twin event may be opening the same thread.
        root = tx.get(Root, (message.channel, message.root))
        if root is None:
            _open_root(tx, message)
            return True
    if root is not None:
        ThreadState(tx, root.thread_id).receive(message.key, message)
    return root is not None


def file_click(
    tx: Transaction, channel: str, key: str, click: Decision | Choice | Continue | Stop
) -> bool:
    """Store a click in its thread's inbox. False if it names nothing that is on record."""
    target: Wait | Run | Root | None
    if not isinstance(click, Stop):
        target = tx.get(Wait, click.wait_id)
    elif click.run_id:
        target = tx.get(Run, click.run_id)
    else:
        target = tx.get(Root, (channel, click.thread_ts or ""))
    if target is not None:
        ThreadState(tx, target.thread_id).receive(key, click)
    return target is not None


def _open_root(tx: Transaction, message: Message) -> None:
    thread = _ongoing_dm(tx, message)
    if thread is None:
        thread = Thread(channel=message.channel, active_at=tx.now)
        tx.add(thread)
        tx.flush()
    state = ThreadState(tx, thread.id)
    state.row.active_at = tx.now
    state.add(Root(channel=message.channel, ts=message.root, thread_id=thread.id))
    item = state.receive(message.key, message)
    # Replies to a message that reached us late were dropped, since its thread was unknown.
    if message.thread_ts or (item and tx.now - item.sent_at > _LATE):
        state.receive(f"backfill:{message.key}", Backfill(root=message.root, joined_ts=message.ts))


def _ongoing_dm(tx: Transaction, message: Message) -> Thread | None:
    if not message.in_dm or message.thread_ts or message.command == "new":
        return None
    threads = select(Thread).where(Thread.channel == message.channel)
    latest = tx.exec(threads.order_by(col(Thread.active_at).desc()).limit(1)).first()
    if latest is None or tx.now - latest.active_at < _DM_STAYS_OPEN:
        return latest
    return latest if ThreadState(tx, latest.id).live_run else None
