"""A channel's knowledge. Every function names the channel, so none can cross to another."""

from collections.abc import Sequence

from sqlalchemy import bindparam
from sqlmodel import col, func, select

from sayso.store.admin import record
from sayso.store.database import Transaction
from sayso.store.statements import Query
from sayso.store.tables import Fact

_CHANGED = Query(
    select(Fact)
    .where(Fact.channel == bindparam("channel"), col(Fact.revision) > bindparam("revision"))
    .order_by(col(Fact.revision))
)


def facts(tx: Transaction, channel: str) -> Sequence[Fact]:
    """The latest first."""
    known = select(Fact).where(Fact.channel == channel, Fact.text != "")
    return tx.exec(known.order_by(col(Fact.revision).desc())).all()


def changed_since(tx: Transaction, channel: str, revision: int) -> Sequence[Fact]:
    return tx.fetch(_CHANGED, channel=channel, revision=revision)


def write(tx: Transaction, channel: str, fact_id: str, text: str, by: Sequence[str]) -> Fact:
    """Add a fact, change one or, with no text, forget one."""
    tx.lock(f"facts:{channel}")
    latest = tx.exec(select(func.max(Fact.revision)).where(Fact.channel == channel)).one()
    old = tx.get(Fact, fact_id)
    assert old is None or old.channel == channel
    before = old.text if old else None
    fact = tx.merge(
        Fact(
            id=fact_id,
            channel=channel,
            revision=(latest or 0) + 1,
            text=" ".join(text.split()),
            endorsed_by=[*by],
            endorsed_at=tx.now,
        )
    )
    kind = "fact_endorsed" if fact.text else "fact_forgotten"
    record(tx, kind, channel, by[-1], fact=fact.name, before=before, after=fact.text, by=[*by])
    return fact
