"""Setting aside a lane whose work keeps failing. Its thread's rows may be what cannot be read."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Integer, cast
from sqlmodel import col, delete, select, update

from sayso.store.engine.database import Transaction
from sayso.store.lanes.leases import Lease, LeaseLost
from sayso.store.tables import Lane, LaneKind, Root, Setback

_LONGEST_REST = 900
_LASTING = 3
_SAME_TROUBLE = timedelta(hours=1)


@dataclass(frozen=True)
class Rest:
    delay: timedelta
    is_first: bool
    is_for_admins: bool
    is_for_thread: bool
    root: str | None


def set_aside(tx: Transaction, lease: Lease) -> Rest:
    """Give up the lease, for twice as long as the last time."""
    tx.lock(f"setbacks:{lease.channel}")
    is_over = col(Setback.at) < tx.now - _SAME_TROUBLE
    tx.exec(delete(Setback).where(is_over, col(Setback.channel) == lease.channel))
    setback = tx.get(Setback, (lease.thread_id, lease.kind)) or tx.add(
        Setback(thread_id=lease.thread_id, kind=lease.kind, channel=lease.channel, at=tx.now)
    )
    delay = timedelta(seconds=min(2 ** min(setback.failures, 16), _LONGEST_REST))
    setback.failures, setback.at = setback.failures + 1, tx.now
    held = update(Lane).filter_by(thread_id=lease.thread_id, kind=lease.kind, fence=lease.fence)
    if not tx.exec(held.values(owner=None, due_at=tx.now + delay, fence=lease.fence + 1)).rowcount:
        raise LeaseLost
    # One fault can hit every thread of a channel, and the thread of the alert itself.
    told_lately = select(Setback.thread_id).where(
        Setback.channel == lease.channel, col(Setback.reported_at) > tx.now - _SAME_TROUBLE
    )
    is_news = setback.failures >= _LASTING and not (setback.reported_at or tx.exec(told_lately))
    if is_news:
        setback.reported_at = tx.now
    lasting = select(Setback.kind).where(
        Setback.thread_id == lease.thread_id,
        Setback.kind != LaneKind.EXTRAS,
        Setback.failures >= _LASTING,
    )
    has_fallen_silent = setback.failures == _LASTING and [*tx.exec(lasting)] == [lease.kind]
    roots = select(Root.ts).where(Root.thread_id == lease.thread_id).order_by(col(Root.ts).desc())
    root = tx.exec(roots.limit(1)).first()
    return Rest(delay, setback.failures == 1, is_news, has_fallen_silent, root)


def mend_lanes(tx: Transaction) -> None:
    """One query reads the lanes of all threads, so one that cannot be read is made due afresh."""

    def check(key: tuple[str, LaneKind]) -> tuple[str, LaneKind]:
        int(tx.get_one(Lane, key).fence)
        return key

    due = select(Lane.thread_id, Lane.kind).where(
        col(Lane.due_at).is_not(None), col(Lane.kind).in_(LaneKind)
    )
    keys = {(thread_id, kind) for thread_id, kind in tx.exec(due)}
    for thread_id, kind in keys - {*tx.readable(check, keys)}:
        lane = update(Lane).filter_by(thread_id=thread_id, kind=kind)
        tx.exec(lane.values(owner=None, due_at=tx.now, fence=cast(Lane.fence, Integer) + 1))
