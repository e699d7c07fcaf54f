"""What admins and approvers have set, and the audit log."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger
from sqlmodel import Field

from sayso.store.tables.columns import json_column, random_key, serial_key
from sayso.store.tables.rows import Row


class Grant(Row, table=True):
    """A person's standing approval of their own calls of one tool in one channel."""

    __tablename__ = "grants"
    id: str = random_key()
    holder: str = Field(index=True)
    channel: str
    tool: str
    fingerprint: str
    thread_id: str | None = Field(default=None, foreign_key="threads.id")
    """The one thread that it covers. Without one, it has an end instead."""
    given_at: datetime
    expires_at: datetime | None = None
    revoked_at: datetime | None = None


EVERYWHERE = "*"


class ChannelChange(Row, table=True):
    """A channel's `settings.Changes`. The row for EVERYWHERE holds only the kill switch."""

    __tablename__ = "channel_changes"
    channel: str = Field(primary_key=True)
    version: int = 0
    changes: dict[str, Any] = json_column(default_factory=dict)
    paused: bool = False
    changed_by: str
    changed_at: datetime


class ChannelMove(Row, table=True):
    """Slack has given a channel a new id."""

    __tablename__ = "channel_moves"
    old_id: str = Field(primary_key=True)
    new_id: str


class Setback(Row, table=True):
    """The latest run of failures in one lane."""

    __tablename__ = "setbacks"
    thread_id: str = Field(primary_key=True)
    kind: str = Field(primary_key=True)
    channel: str
    failures: int = 0
    at: datetime
    reported_at: datetime | None = None
    """When the admins were told."""


class Event(Row, table=True):
    """Append-only. Receipts, traces and the audit log are read from here."""

    __tablename__ = "events"
    id: int | None = serial_key()
    channel: str | None
    thread_id: str | None = Field(default=None, foreign_key="threads.id", index=True)
    run_id: str | None = Field(default=None, foreign_key="runs.id", index=True)
    call_id: str | None = None
    tool: str | None = None
    kind: str
    """An `EventKind`. It is read as text, so that the audit can report one that was mangled."""
    actor: str | None
    data: dict[str, Any] = json_column()
    at: datetime
    sealed: bool = Field(default=False, index=True)


class Seal(Row, table=True):
    """One link of the audit chain. It outlasts its event."""

    __tablename__ = "seals"
    number: int = Field(
        primary_key=True, sa_type=BigInteger, sa_column_kwargs={"autoincrement": False}
    )
    event_id: int = Field(unique=True, sa_type=BigInteger)
    salt: str | None
    """None once the event is purged, so that its digest gives nothing away."""
    digest: str
    link: str
