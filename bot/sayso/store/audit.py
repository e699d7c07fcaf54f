"""The events as audit entries, and the chain of seals over them. Each operation is brief."""

import hashlib
import json
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Text, cast, exists, insert, update
from sqlmodel import col, select

from sayso.settings.channel_ids import ids_of
from sayso.store.engine.database import Transaction
from sayso.store.tables import ChannelMove, Event, Seal

AuditEntry = dict[str, Any]

FIELDS = ("id", "at", "kind", "actor", "channel", "tool", "thread_id", "run_id", "call_id", "data")
"""What a seal covers. Changing this would break every chain that exists."""
GENESIS = "0" * 64
BATCH = 250

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))
_HAS_SEAL = exists().where(col(Seal.event_id) == Event.id)


@dataclass(frozen=True)
class Filter:
    since: datetime | None = None
    before: datetime | None = None
    actor: str | None = None
    channel: str | None = None
    tool: str | None = None
    kind: str | None = None


def digest_of(entry: AuditEntry, salt: str) -> str:
    return _sha256(salt + _CANONICAL.encode(entry))


def link_of(previous: str, number: int, event_id: int, digest: str) -> str:
    return _sha256(f"{previous}:{number}:{event_id}:{digest}")


def seal_batch(tx: Transaction) -> int:
    """Returns how many it sealed. It goes by the mark, since ids can commit out of order."""
    tx.lock("audit")
    # An entry is sealed once only, or clearing its mark would launder a change to it.
    entries = _entries(tx, ~col(Event.sealed), ~_HAS_SEAL)
    if not entries:
        return 0
    last = tx.exec(select(Seal).order_by(col(Seal.number).desc()).limit(1)).first()
    number, link = (last.number, last.link) if last else (0, GENESIS)
    seals = []
    for entry in entries:
        number, salt = number + 1, secrets.token_hex(16)
        digest = digest_of(entry, salt)
        link = link_of(link, number, entry["id"], digest)
        seal = {"event_id": entry["id"], "salt": salt, "digest": digest, "link": link}
        seals.append({"number": number, **seal})
    tx.exec(insert(Seal), seals)
    ids = [entry["id"] for entry in entries]
    tx.exec(update(Event).where(col(Event.id).in_(ids)).values(sealed=True))
    return len(entries)


def links_after(tx: Transaction, number: int | None) -> list[tuple[Seal, AuditEntry | None]]:
    tx.lock("audit")  # A purge between the two reads would look like a missing entry.
    query = select(Seal).order_by(col(Seal.number)).limit(BATCH)
    seals = tx.exec(query if number is None else query.where(Seal.number > number)).all()
    found = _entries(tx, col(Event.id).in_([seal.event_id for seal in seals]))
    entries = {entry["id"]: entry for entry in found}
    return [(seal, entries.get(seal.event_id)) for seal in seals]


def first_without_seal(tx: Transaction) -> int | None:
    """The first entry that only claims to be sealed."""
    query = select(Event.id).where(col(Event.sealed), ~_HAS_SEAL).order_by(col(Event.id))
    return tx.exec(query.limit(1)).first()


def page_after(
    tx: Transaction, event_id: int | None, wanted: Filter
) -> tuple[list[AuditEntry], int | None]:
    """The matches among the next few entries, and where to go on from, if anywhere."""
    query = select(Event.id).order_by(col(Event.id)).limit(BATCH)
    ids = tx.exec(query if event_id is None else query.where(col(Event.id) > event_id)).all()
    conditions: list[ColumnElement[bool]] = [col(Event.id).in_(ids)]
    for name in ("actor", "tool", "kind"):
        if (value := getattr(wanted, name)) is not None:
            conditions.append(getattr(Event, name) == value)
    if wanted.channel is not None:  # An entry keeps the id that its channel had at the time.
        new_ids = dict(tx.exec(select(ChannelMove.old_id, ChannelMove.new_id)))
        conditions.append(col(Event.channel).in_(ids_of(wanted.channel, new_ids)))
    if wanted.since:
        conditions.append(col(Event.at) >= wanted.since)
    if wanted.before:
        conditions.append(col(Event.at) < wanted.before)
    return _entries(tx, *conditions), ids[-1] if len(ids) == BATCH else None


def _entries(tx: Transaction, *conditions: ColumnElement[bool]) -> list[AuditEntry]:
    # Read as text, so that a row that was mangled is reported like any other change.
    columns = {name: getattr(Event, name) for name in FIELDS}
    columns |= {name: cast(columns[name], Text).label(name) for name in ("at", "data")}
    query = select(*columns.values()).where(*conditions).order_by(col(Event.id)).limit(BATCH)
    return [*map(_entry, tx.exec(query))]


def _entry(row: Sequence[Any]) -> AuditEntry:
    values = (repr(value) if type(value) is bytes else value for value in row)
    entry: AuditEntry = dict(zip(FIELDS, values, strict=True))
    with suppress(ValueError):
        entry["data"] = json.loads(entry["data"])
    with suppress(ValueError):
        at = datetime.fromisoformat(entry["at"])
        at = at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
        entry["at"] = at.isoformat(timespec="microseconds")
    return entry


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
