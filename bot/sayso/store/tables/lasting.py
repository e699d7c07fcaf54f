"""What outlasts a thread: schedules, knowledge, budgets, totals and Slack's rate limits."""

from datetime import datetime

from sqlalchemy import Index
from sqlmodel import Field

from sayso.store.tables.columns import json_column, serial_key
from sayso.store.tables.rows import Row
from sayso_tools.support.timing import Timing


class Schedule(Row, table=True):
    """It has a thread of its own, with no root, whose lock guards it and whose lane wakes it."""

    __tablename__ = "schedules"
    id: str = Field(foreign_key="threads.id", primary_key=True)
    key: str = Field(unique=True)
    """The call that made it, or its place in the config."""
    is_declared: bool
    channel: str = Field(index=True)
    prompt: str
    cron: str | None
    at: datetime | None
    timezone: str
    creators: list[str] = json_column()
    next_at: datetime | None
    paused: str | None = None
    """Why, if it is."""
    failures: int = 0
    last_thread_id: str | None = None
    """The latest firing, until its outcome has been counted."""
    created_at: datetime
    ended_at: datetime | None = None

    @property
    def name(self) -> str:
        return self.id[:8]

    @property
    def timing(self) -> Timing:
        return Timing(self.timezone, self.cron, self.at)


class Fact(Row, table=True):
    __tablename__ = "facts"
    __table_args__ = (Index("ix_facts_revision", "channel", "revision"),)
    id: str = Field(primary_key=True)
    channel: str
    revision: int
    """Counts the changes to its channel's knowledge, so that a thread can ask what is new."""
    text: str
    """Empty once it is forgotten."""
    endorsed_by: list[str] = json_column()
    endorsed_at: datetime

    @property
    def name(self) -> str:
        return self.id[:8]


class Allowance(Row, table=True):
    """One budget in one period."""

    __tablename__ = "allowances"
    key: str = Field(primary_key=True)
    extra: int = 0
    """How many times over it has been allowed again."""
    warned: bool = False


class LedgerEntry(Row, table=True):
    """What one call added to one total. The numbers are decimals, as text."""

    __tablename__ = "ledger"
    __table_args__ = (Index("ix_ledger_key", "key", "at", "id"),)
    id: int | None = serial_key()
    key: str
    call_id: str = Field(index=True)
    at: datetime
    amount: str
    counts: bool
    """False once the call is known to have had no effect."""
    before: str
    after: str
    """The sum of all that count under its key, up to and with this one."""


class RateLimit(Row, table=True):
    """How much all replicas together have used of one Slack method."""

    __tablename__ = "rate_limits"
    method: str = Field(primary_key=True)
    refilled_at: datetime
    """When its whole allowance is there again."""
    blocked_until: datetime
