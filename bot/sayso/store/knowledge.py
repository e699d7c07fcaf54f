"""A channel's knowledge. Every function names the channel, so none can cross to another."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime

from sqlalchemy import bindparam
from sqlmodel import col, func, select

from sayso.domain.events import EventKind
from sayso.store.admin import log_event
from sayso.store.engine.database import Transaction
from sayso.store.engine.query import Query
from sayso.store.paging import Page, window
from sayso.store.tables import Fact
from sayso.store.tables.rows import values_of

_CHANGED = Query(
    select(Fact).where(col(Fact.revision) > bindparam("after")).order_by(col(Fact.revision)),
    "channel",
)


@dataclass(frozen=True)
class FactLine:
    id: str
    name: str
    revision: int
    text: str
    endorsed_by: list[str]
    endorsed_at: datetime


class FactChanged(Exception):
    """The fact changed after the person last saw it."""

    def __init__(self, current: FactLine) -> None:
        self.current = current


def facts(tx: Transaction, channel: str) -> Sequence[Fact]:
    """The latest first."""
    known = select(Fact).where(Fact.channel == channel, Fact.text != "")
    return tx.exec(known.order_by(col(Fact.revision).desc())).all()


def page(tx: Transaction, channel: str, words: str, number: int) -> Page[FactLine]:
    """Of the facts that hold all of the words. SQLite could only fold the case of ASCII."""
    wanted = words.casefold().split()
    found = [f for f in facts(tx, channel) if all(word in f.text.casefold() for word in wanted)]
    number, shown = window(number, len(found))
    return Page([*map(_line_of, found[shown])], number, len(found))


def find(tx: Transaction, channel: str, fact_id: str) -> FactLine | None:
    fact = tx.get(Fact, fact_id)
    return _line_of(fact) if fact and fact.channel == channel and fact.text else None


def changed_since(tx: Transaction, channel: str, revision: int) -> Sequence[Fact]:
    return tx.fetch(_CHANGED, channel=channel, after=revision)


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
    kind = EventKind.FACT_ENDORSED if fact.text else EventKind.FACT_FORGOTTEN
    log_event(tx, kind, channel, by[-1], fact=fact.name, before=before, after=fact.text, by=[*by])
    return fact


def revise(tx: Transaction, channel: str, fact_id: str, revision: int, text: str, by: str) -> bool:
    """Write over the revision that the person saw, and no other. False if the fact is gone."""
    tx.lock(f"facts:{channel}")
    if (current := find(tx, channel, fact_id)) is None:
        return False
    if current.revision != revision:
        raise FactChanged(current)
    write(tx, channel, fact_id, text, [by])
    return True


def _line_of(fact: Fact) -> FactLine:
    return FactLine(**values_of(fact, *(each.name for each in fields(FactLine))))
