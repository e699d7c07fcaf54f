"""Finding calls that can be taken back. Two threads change each, so it has a lock of its own."""

from collections.abc import Sequence

from sqlmodel import col, select

from sayso.domain.transitions import LIVE_UNDO
from sayso.store.engine.database import Transaction
from sayso.store.tables import Undo
from sayso.store.thread import ThreadState, open_thread

IS_LIVE = col(Undo.state).in_(sorted(LIVE_UNDO)) & col(Undo.due_at).is_not(None)
"""An effect that has yet to be ended."""


def locked(tx: Transaction, call_id: str | None) -> Undo | None:
    return tx.get(Undo, call_id, lock=True) if call_id else None


def own_thread(tx: Transaction, undo: Undo) -> ThreadState:
    if undo.own_thread_id:
        return ThreadState(tx, undo.own_thread_id)
    thread = open_thread(tx, undo.channel)
    undo.own_thread_id, thread.row.undoes = thread.id, undo.call_id
    return thread


def sharing(tx: Transaction, key: str) -> Sequence[Undo]:
    """The live ones with this key. Until the transaction ends, none of them starts or ends."""
    tx.lock(f"undo:{key}")
    return tx.exec(select(Undo).where(Undo.key == key, IS_LIVE)).all()
