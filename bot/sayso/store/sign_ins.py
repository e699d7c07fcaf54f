"""Who has connected which account, and the calls that wait for one. No token is stored here."""

from collections.abc import Sequence
from datetime import datetime

from sqlmodel import col, delete, select

from sayso.domain.transitions import WaitState
from sayso.store.engine.database import Transaction
from sayso.store.tables import SignIn, Wait


def account_of(owner: str, connection: str) -> str:
    return f"{owner}:{connection}"


def connected_at(tx: Transaction, owner: str, connection: str) -> datetime | None:
    """Until the transaction ends, that stays so."""
    tx.lock(account_of(owner, connection))
    row = tx.get(SignIn, (owner, connection), fresh=True)
    return row.at if row else None


def record(tx: Transaction, owner: str, connection: str, by: str) -> Sequence[Wait]:
    """Returns the waits that this ends."""
    tx.lock(account_of(owner, connection))
    tx.merge(SignIn(owner=owner, connection=connection, by=by, at=tx.now))
    return waiting_for(tx, owner, connection)


def waiting_for(tx: Transaction, owner: str, connection: str) -> Sequence[Wait]:
    account = account_of(owner, connection)
    waits = select(Wait).where(Wait.account == account, Wait.state == WaitState.OPEN)
    return tx.exec(waits.order_by(col(Wait.thread_id))).all()


def of_owner(tx: Transaction, owner: str) -> Sequence[SignIn]:
    return tx.exec(select(SignIn).where(SignIn.owner == owner)).all()


def forget(tx: Transaction, owner: str, connection: str) -> bool:
    return bool(tx.exec(delete(SignIn).filter_by(owner=owner, connection=connection)).rowcount)
