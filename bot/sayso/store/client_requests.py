"""Finding the requests of other programs."""

from sqlalchemy import exists, func
from sqlmodel import col, select

from sayso.domain.transitions import CallState, WaitKind, WaitState
from sayso.store.engine.database import Transaction
from sayso.store.tables import Call, ClientRequest, Origin, Run, Thread, Wait

_IS_LIVE = (col(Run.ended_at).is_(None), col(Run.origin) == Origin.CLIENT)
_IS_OPEN = (*_IS_LIVE, col(Call.run_id) == Run.id, col(Call.state) == CallState.PENDING)


def with_key(tx: Transaction, key: str) -> ClientRequest | None:
    return tx.exec(select(ClientRequest).where(ClientRequest.key == key)).first()


def thread_under(tx: Transaction, channel: str, ts: str) -> str | None:
    """That of the unfinished request whose root this is."""
    its = (Thread.id == Run.thread_id, Thread.channel == channel, Run.thread_ts == ts)
    return tx.exec(select(Run.thread_id).where(*_IS_LIVE, *its)).first()


def count_open(tx: Transaction, client: str) -> int:
    its = (Thread.id == Run.thread_id, Thread.client == client)
    return tx.exec(select(func.count()).where(*_IS_OPEN, *its)).one()


def undecided(tx: Transaction) -> set[str]:
    """The ids of all that are pending."""
    is_approved = exists().where(
        col(Wait.call_id) == Call.id,
        col(Wait.kind) == WaitKind.CONSUMPTION,
        col(Wait.state) == WaitState.OPEN,
    )
    return {*tx.exec(select(Call.id).where(*_IS_OPEN, ~is_approved))}
