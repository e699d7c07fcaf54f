"""Threads, and what goes into and out of them."""

from datetime import datetime
from enum import StrEnum, auto
from typing import Any

from sqlalchemy import Index
from sqlmodel import Field

from sayso.domain.inputs import INPUT, Input
from sayso.store.tables.columns import json_column, name_column, random_key, serial_key
from sayso.store.tables.rows import Row


class Prefix(Row, table=True):
    """The record of a `RenderedPrefix`, shared by the threads that were shown it."""

    __tablename__ = "prefixes"
    digest: str = Field(primary_key=True)
    system: str
    tools: list[dict[str, Any]] = json_column()


class Thread(Row, table=True):
    __tablename__ = "threads"
    id: str = random_key()
    channel: str = Field(index=True)
    people: list[str] = json_column(default_factory=list)
    """Everyone who has written in it."""
    stops: dict[str, float] = json_column(default_factory=dict)
    """By whose words it covers, or `*` for anyone's: the latest stop, on Slack's clock."""
    has_gap: bool = False
    """Its events have come late or out of order, so some may be missing."""
    active_at: datetime
    prefix: str | None = Field(default=None, foreign_key="prefixes.digest")
    epoch: int = 0
    prompt_tokens: int = 0
    """The size of the last request and its reply, and an estimate of what has been added since."""
    summary: dict[str, Any] | None = json_column(default=None)
    """What stands in for the transcript up to some message."""
    compaction: dict[str, Any] | None = json_column(default=None)
    """The next summary, while it is being written."""
    debug: bool = False
    undoes: str | None = None
    """The call that it exists to take back. Such a thread has no root."""
    client: str | None = None
    """The program whose one request it holds. Such a thread has no root either."""
    knowledge: int | None = None
    """The revision of its channel's knowledge that the model has been told of."""
    dropped_media: list[str] = json_column(default_factory=list)
    """The blobs of images and PDFs that the model is no longer shown."""


class Root(Row, table=True):
    """A Slack message that a thread hangs from. A conversation in a DM has several."""

    __tablename__ = "roots"
    channel: str = Field(primary_key=True)
    ts: str = Field(primary_key=True)
    thread_id: str = Field(foreign_key="threads.id", index=True)
    is_deleted: bool = False
    """It went without a trace, so Slack would put a reply to it in the channel."""


class Stray(Row, table=True):
    """A Slack thread in which a reply was just ignored. Its root may yet arrive as a request."""

    __tablename__ = "strays"
    channel: str = Field(primary_key=True)
    ts: str = Field(primary_key=True)
    at: datetime


class LaneKind(StrEnum):
    INTAKE = auto()
    LOOP = auto()
    SCHEDULE = auto()
    JOBS = auto()
    POSTS = auto()
    EXTRAS = auto()  # Edits, hints, reactions and status, none of which may hold up a post.


class Lane(Row, table=True):
    """One kind of work in one thread, and the lease on it.

    While it has an owner, `due_at` is the end of the lease. So one query finds new work, due
    retries and the work of a process that died.
    """

    __tablename__ = "lanes"
    __table_args__ = (Index("ix_lanes_due", "due_at"),)
    thread_id: str = Field(foreign_key="threads.id", primary_key=True)
    kind: LaneKind = name_column(LaneKind, primary_key=True)
    channel: str
    due_at: datetime | None = None
    owner: str | None = Field(default=None, index=True)
    fence: int = 0
    revoked: int = 0
    """Work under a fence up to this one is to be cancelled."""
    kept: str = ""
    """Names the last `Lease.commit_once` that committed."""


class InboxState(StrEnum):
    UNREAD = auto()
    HEARD = auto()  # Meant for the agent. The model has yet to see it, and no call may start.
    OVERHEARD = auto()  # Context for the next turn.
    CLOSED = auto()


NOTE = {"kind": "note"}


class InboxItem(Row, table=True):
    __tablename__ = "inbox"
    __table_args__ = (
        Index("ix_inbox_open", "thread_id", "state"),
        Index("ix_inbox_rate", "user", "heard_at"),
    )
    id: int | None = serial_key()
    thread_id: str = Field(foreign_key="threads.id")
    key: str = Field(unique=True)
    user: str | None
    payload: dict[str, Any] = json_column()
    state: InboxState = name_column(InboxState, default=InboxState.UNREAD)
    line: str = ""
    """What the model is to read of it."""
    words: str = ""
    """What a person said to the bot, for the policies."""
    attached: list[dict[str, Any]] | None = json_column(default=None)
    """The blocks that its files became, once they have been read."""
    sent_at: datetime
    """By Slack's clock, if Slack said when."""
    stored_at: datetime | None = None
    heard_at: datetime | None = None

    @property
    def input(self) -> Input | None:
        """None for a note that Sayso left for the model, and once it has been purged."""
        is_input = self.payload and self.payload != NOTE
        return INPUT.validate_python(self.payload) if is_input else None

    def replace_input(self, new: Input) -> None:
        self.payload = new.model_dump(mode="json")


class TranscriptMessage(Row, table=True):
    __tablename__ = "transcript"
    id: int | None = serial_key()
    thread_id: str = Field(foreign_key="threads.id", index=True)
    epoch: int
    role: str
    content: list[dict[str, Any]] = json_column()
    at: datetime


class OutboxItem(Row, table=True):
    """One notice in one place. Changing the notice edits what was posted."""

    __tablename__ = "outbox"
    __table_args__ = (
        Index("ix_outbox_key", "thread_id", "key"),
        Index("ix_outbox_lane", "thread_id", "lane"),
    )
    id: int | None = serial_key()
    thread_id: str = Field(foreign_key="threads.id")
    key: str
    channel: str
    thread_ts: str | None
    notice: dict[str, Any] = json_column()
    version: int = 1
    lane: LaneKind | None = name_column(LaneKind)
    """None once there is nothing left to send."""
    parts: list[str] = json_column(default_factory=list)
    """The ts of each message posted so far."""
    in_doubt: bool = False
    """Whether the next part, or the edit, may have been sent already."""
    is_shown: bool = False
    """Whether Slack may be showing some version of it. If not, a status needs no clearing."""
    recheck: bool = False
    """Whether a replica that had lost its lease may have left a twin."""
    failures: int = 0
    error: str | None = None
    """Why posting was given up."""
    not_before: datetime
