"""The records. A change here needs a migration in alembic/versions."""

import secrets
from datetime import datetime
from enum import StrEnum, auto
from typing import Any

from sqlalchemy import JSON, BigInteger, Enum, Index, Integer, text
from sqlmodel import Field, SQLModel

from sayso.transitions import CallState, RunStatus, StopReason, WaitKind, WaitState


def new_id() -> str:
    # Random, so that a button left over from another database can never name a live record.
    return secrets.token_hex(8)


def _random_key() -> Any:
    return Field(default_factory=new_id, primary_key=True)


def _serial_key() -> Any:
    big: Any = BigInteger().with_variant(Integer, "sqlite")  # SQLite only counts in INTEGER.
    return Field(default=None, primary_key=True, sa_type=big)


def _json(**options: Any) -> Any:
    # Not JSONB: it reorders keys and rewrites numbers, and the model's blocks must not change.
    return Field(sa_type=JSON, **options)


def _name(names: type[StrEnum], **options: Any) -> Any:
    """An enum kept as plain text, so that a new member needs no migration."""
    column: Any = Enum(
        names, native_enum=False, length=32, values_callable=lambda _: [str(n) for n in names]
    )
    return Field(sa_type=column, **options)


class Prefix(SQLModel, table=True):
    """A rendered system prompt and tool list, shared by the threads that use it."""

    __tablename__ = "prefixes"
    digest: str = Field(primary_key=True)
    system: str
    tools: list[dict[str, Any]] = _json()


class Thread(SQLModel, table=True):
    __tablename__ = "threads"
    id: str = _random_key()
    channel: str
    people: list[str] = _json(default_factory=list)
    """Everyone who has written in it."""
    active_at: datetime
    prefix: str | None = Field(default=None, foreign_key="prefixes.digest")
    epoch: int = 0


class Root(SQLModel, table=True):
    """A Slack message that a thread hangs from. A conversation in a DM has several."""

    __tablename__ = "roots"
    channel: str = Field(primary_key=True)
    ts: str = Field(primary_key=True)
    thread_id: str = Field(foreign_key="threads.id", index=True)


class Stray(SQLModel, table=True):
    """A Slack thread in which a reply was just ignored. Its root may yet arrive as a request."""

    __tablename__ = "strays"
    channel: str = Field(primary_key=True)
    ts: str = Field(primary_key=True)
    at: datetime


class LaneKind(StrEnum):
    INTAKE = auto()
    LOOP = auto()
    POSTS = auto()
    EXTRAS = auto()  # Edits, hints, reactions and status, none of which may hold up a post.


class Lane(SQLModel, table=True):
    """One kind of work in one thread, and the lease on it.

    While it has an owner, `due_at` is the end of the lease. So one query finds new work, due
    retries and the work of a process that died.
    """

    __tablename__ = "lanes"
    __table_args__ = (Index("ix_lanes_due", "kind", "due_at"),)
    thread_id: str = Field(foreign_key="threads.id", primary_key=True)
    kind: LaneKind = _name(LaneKind, primary_key=True)
    due_at: datetime | None = None
    owner: str | None = Field(default=None, index=True)
    fence: int = 0


class InboxState(StrEnum):
    UNREAD = auto()
    HEARD = auto()  # Meant for the agent. The model has yet to see it, and no call may start.
    OVERHEARD = auto()  # Context for the next turn.
    CLOSED = auto()


class InboxItem(SQLModel, table=True):
    __tablename__ = "inbox"
    __table_args__ = (
        Index("ix_inbox_open", "thread_id", "state"),
        Index("ix_inbox_rate", "user", "heard_at"),
    )
    id: int | None = _serial_key()
    thread_id: str = Field(foreign_key="threads.id")
    key: str = Field(unique=True)
    user: str | None
    payload: dict[str, Any] = _json()
    state: InboxState = _name(InboxState, default=InboxState.UNREAD)
    line: str = ""
    """What the model is to read of it."""
    sent_at: datetime
    heard_at: datetime | None = None


class Run(SQLModel, table=True):
    __tablename__ = "runs"
    __table_args__ = (
        Index(
            "ix_runs_one_live",
            "thread_id",
            unique=True,
            sqlite_where=text("ended_at IS NULL"),
            postgresql_where=text("ended_at IS NULL"),
        ),
    )
    id: str = _random_key()
    thread_id: str = Field(foreign_key="threads.id", index=True)
    thread_ts: str | None
    """The root that replies go to."""
    origin: str = "person"
    starter: str
    requesters: list[str] = _json()
    request: str
    asked_at: datetime
    """When the request was sent, by Slack's clock."""
    status: RunStatus = _name(RunStatus, default=RunStatus.WORKING)
    turns: int = 0
    turns_since_input: int = 0
    idle_turns: int = 0
    draft: str = ""
    """The text of the latest turn that called no tool."""
    was_cut_off: bool = False
    failures: int = 0
    retry_at: datetime | None = None
    actions: int = 0
    stop_reason: StopReason | None = _name(StopReason, default=None)
    answer: str | None = None
    started_at: datetime = Field(index=True)
    ended_at: datetime | None = None


class TranscriptMessage(SQLModel, table=True):
    __tablename__ = "transcript"
    id: int | None = _serial_key()
    thread_id: str = Field(foreign_key="threads.id", index=True)
    epoch: int
    role: str
    content: list[dict[str, Any]] = _json()
    at: datetime


class Call(SQLModel, table=True):
    __tablename__ = "calls"
    __table_args__ = (
        Index("ix_calls_batch", "thread_id", "reported"),
        Index("ix_calls_state", "thread_id", "state"),
    )
    id: str = _random_key()
    thread_id: str = Field(foreign_key="threads.id")
    run_id: str = Field(foreign_key="runs.id")
    parent_id: str | None = Field(default=None, foreign_key="calls.id")
    step_key: str | None = None
    tool_use_id: str
    position: int
    tool: str
    risk: str | None
    """None for the loop's own tools."""
    line: str
    reason: str
    requesters: list[str] = _json()
    revision: int = 1
    attempts: int = 0
    pauses: int = 0
    """How many of its attempts ended, without effect, in a request for input or confirmation."""
    answers: list[str] = _json(default_factory=list)
    escalated: bool = False
    granted_by: str | None = None
    """Whose standing grant let it run without a card."""
    state: CallState = _name(CallState, default=CallState.PENDING)
    result: str = ""
    reported: bool = False
    """Whether the result is in the transcript."""

    @property
    def is_action(self) -> bool:
        return self.risk is not None

    @property
    def tries(self) -> int:
        """The attempts that may have had an effect."""
        return self.attempts - self.pauses

    @property
    def is_write(self) -> bool:
        return self.risk not in (None, "read")


class Revision(SQLModel, table=True):
    """A call's validated arguments. Never changed."""

    __tablename__ = "revisions"
    call_id: str = Field(foreign_key="calls.id", primary_key=True)
    number: int = Field(primary_key=True)
    arguments: dict[str, Any] = _json()
    fingerprint: str
    editor: str | None = None
    editor_groups: list[str] = _json(default_factory=list)
    confirmation: str = ""
    """What the tool itself wants confirmed."""


class Attempt(SQLModel, table=True):
    """The mark that a call started. Its key makes a second start of one attempt impossible."""

    __tablename__ = "attempts"
    call_id: str = Field(foreign_key="calls.id", primary_key=True)
    number: int = Field(primary_key=True)
    revision: int
    started_at: datetime


class Wait(SQLModel, table=True):
    """A pause. Its copies in Slack are the outbox items whose key is its id."""

    __tablename__ = "waits"
    __table_args__ = (
        Index("ix_waits_state", "thread_id", "state"),
        Index("ix_waits_open", "state", "kind", "opened_at"),
    )
    id: str = _random_key()
    thread_id: str = Field(foreign_key="threads.id")
    run_id: str = Field(foreign_key="runs.id")
    kind: WaitKind = _name(WaitKind)
    call_id: str | None = Field(default=None, foreign_key="calls.id", index=True)
    revision: int | None = None
    basis: str = ""
    """A digest of what the card's preview was made from."""
    state: WaitState = _name(WaitState, default=WaitState.OPEN)
    decided_by: str | None = None
    opened_at: datetime
    awaiting: list[str] = _json(default_factory=list)
    """The people and groups who may decide, as of the latest look at the terms."""
    barred: list[str] = _json(default_factory=list)
    addressed: list[Any] = _json(default_factory=list)
    """The panels that it was last sent out for."""
    remind_at: datetime | None = None
    escalate_at: datetime | None = None
    due_at: datetime | None = None
    closed_at: datetime | None = None


class Response(SQLModel, table=True):
    __tablename__ = "responses"
    wait_id: str = Field(foreign_key="waits.id", primary_key=True)
    user: str = Field(primary_key=True)
    choice: WaitState = _name(WaitState)
    groups: list[str] = _json(default_factory=list)
    """The approving groups that they were in at the time."""
    at: datetime


class OutboxItem(SQLModel, table=True):
    """One notice in one place. Changing the notice edits what was posted."""

    __tablename__ = "outbox"
    __table_args__ = (
        Index("ix_outbox_key", "thread_id", "key"),
        Index("ix_outbox_lane", "thread_id", "lane"),
    )
    id: int | None = _serial_key()
    thread_id: str = Field(foreign_key="threads.id")
    key: str
    channel: str
    thread_ts: str | None
    notice: dict[str, Any] = _json()
    version: int = 1
    lane: LaneKind | None = _name(LaneKind)
    """None once there is nothing left to send."""
    parts: list[str] = _json(default_factory=list)
    """The ts of each message posted so far."""
    in_doubt: bool = False
    """Whether the next part may be in Slack already."""
    failures: int = 0
    error: str | None = None
    """Why posting was given up."""
    not_before: datetime


class Usage(SQLModel, table=True):
    __tablename__ = "usage"
    id: int | None = _serial_key()
    run_id: str = Field(foreign_key="runs.id", index=True)
    model: str
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    at: datetime


class Grant(SQLModel, table=True):
    """A person's standing approval of their own calls of one tool in one channel."""

    __tablename__ = "grants"
    id: str = _random_key()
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


class ChannelChange(SQLModel, table=True):
    """A channel's `settings.Changes`. The row for EVERYWHERE holds only the kill switch."""

    __tablename__ = "channel_changes"
    channel: str = Field(primary_key=True)
    version: int = 0
    changes: dict[str, Any] = _json(default_factory=dict)
    paused: bool = False
    changed_by: str
    changed_at: datetime


class Event(SQLModel, table=True):
    """Append-only. Receipts, traces and the audit log are read from here."""

    __tablename__ = "events"
    id: int | None = _serial_key()
    channel: str | None
    thread_id: str | None = Field(default=None, foreign_key="threads.id")
    run_id: str | None = Field(default=None, foreign_key="runs.id", index=True)
    call_id: str | None = None
    tool: str | None = None
    kind: str
    actor: str | None
    data: dict[str, Any] = _json()
    at: datetime
    sealed: bool = Field(default=False, index=True)


class Seal(SQLModel, table=True):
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
