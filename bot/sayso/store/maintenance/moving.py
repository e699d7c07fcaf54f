"""Giving a channel's records to its new id. Events keep the old one, since they are sealed."""

from typing import Any

from sqlalchemy import Text, cast, delete, exists, func, type_coerce, update
from sqlalchemy.orm import aliased
from sqlmodel import SQLModel, col, select

from sayso.domain.arguments import as_json
from sayso.domain.events import EventKind
from sayso.store.admin import wake_runs
from sayso.store.engine.database import Transaction
from sayso.store.engine.query import Query
from sayso.store.tables import (
    Allowance,
    ChannelChange,
    ChannelMove,
    Event,
    Fact,
    InboxItem,
    OutboxItem,
    Root,
    Stray,
    Thread,
)

_RECORDS = [
    Query(select(table.channel).limit(1), "channel") for table in (Thread, ChannelChange, Fact)
]


def has_records(tx: Transaction, channel: str) -> bool:
    return any(tx.fetch(query, channel=channel) for query in _RECORDS)


def move_channel(tx: Transaction, old: str, new: str) -> None:
    """It can be repeated, and the new id may have records already: a message can come first."""
    for lock in ("{}", "changes:{}", "facts:{}"):
        tx.lock(lock.format(old))
        tx.lock(lock.format(new))
    threads = select(Thread.id).where(Thread.channel == old)
    tx.exec(threads.order_by(col(Thread.id)).with_for_update())
    if tx.get(ChannelMove, old) is None:
        tx.exec(update(ChannelMove).filter_by(new_id=old).values(new_id=new))
        tx.add(ChannelMove(old_id=old, new_id=new))
        ids = {"before": {"channel": old}, "after": {"channel": new}}
        tx.add(Event(kind=EventKind.SETTING_CHANGED, channel=new, actor=None, data=ids, at=tx.now))
    _merge_changes(tx, old, new)
    _make_room(tx, old, new)
    _rekey(tx, Allowance, old, new)
    bodies: dict[Any, str] = {InboxItem: "payload", OutboxItem: "notice"}
    for table, body in bodies.items():
        theirs = col(table.thread_id).in_(threads)
        _rekey(tx, table, old, new, theirs)
        _readdress(tx, table, body, old, new, theirs)
    for each in SQLModel.metadata.sorted_tables:
        if "channel" in each.c and each.name != Event.__tablename__:
            tx.exec(update(each).where(each.c.channel == old).values(channel=new))
    wake_runs(tx, new)


def _merge_changes(tx: Transaction, old: str, new: str) -> None:
    """What admins have set under the new id is the later, and wins."""
    earlier, later = tx.get(ChannelChange, old), tx.get(ChannelChange, new)
    if earlier and later:
        changes = {key: value for key, value in later.changes.items() if value is not None}
        changes["tools"] = earlier.changes.get("tools", {}) | later.changes.get("tools", {})
        later.changes, later.version = earlier.changes | changes, earlier.version + later.version
        tx.exec(delete(ChannelChange).filter_by(channel=old))


def _make_room(tx: Transaction, old: str, new: str) -> None:
    # A Slack thread that is on record twice goes on with its longer history.
    for table in (Root, Stray):
        taken = select(table.ts).where(table.channel == old)
        tx.exec(delete(table).where(col(table.channel) == new, col(table.ts).in_(taken)))
    if latest := tx.exec(select(func.max(Fact.revision)).where(Fact.channel == old)).one():
        tx.exec(update(Fact).filter_by(channel=new).values(revision=Fact.revision + latest))
        tx.exec(update(Thread).filter_by(channel=new).values(knowledge=None))


def _rekey(tx: Transaction, table: Any, old: str, new: str, *which: Any) -> None:
    """Keys name a message or a budget by its channel. That is how a repeat is known."""
    key, other = func.replace(table.key, f"{old}:", f"{new}:"), aliased(table)
    is_free = [] if table is OutboxItem else [~exists().where(other.key == key)]
    tx.exec(update(table).where(*which, table.key != key, *is_free).values(key=key))


def _readdress(tx: Transaction, table: Any, name: str, old: str, new: str, *which: Any) -> None:
    """As text, so that a row that cannot be read does no harm. Quotes in words are escaped."""
    column = getattr(table, name)
    before, after = (as_json({"channel": each})[1:-1] for each in (old, new))
    text = func.replace(cast(column, Text), before, after)
    value = cast(text, column.type) if tx.is_postgres else type_coerce(text, Text)
    tx.exec(update(table).where(*which, cast(column, Text) != text).values({name: value}))
