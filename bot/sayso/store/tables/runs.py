"""Runs, their calls and their waits."""

from datetime import datetime
from enum import StrEnum, auto
from typing import Any

from sqlalchemy import BigInteger, Index, text
from sqlmodel import Field

from sayso.domain.transitions import (
    CallState,
    Phase,
    RunStatus,
    StopReason,
    Transition,
    WaitKind,
    WaitState,
)
from sayso.store.tables.columns import (
    duration_column,
    json_column,
    name_column,
    random_key,
    serial_key,
)
from sayso.store.tables.rows import Row

_IF_LIVE: dict[str, Any] = dict.fromkeys(
    ("sqlite_where", "postgresql_where"), text("ended_at IS NULL")
)


class Origin(StrEnum):
    PERSON = auto()
    SCHEDULE = auto()
    APP = auto()
    UNDO = auto()  # Someone pressed Undo.
    TIMED_UNDO = auto()  # The second half of a call that was allowed for a time.
    CLIENT = auto()  # Another program asked.


class Run(Row, table=True):
    __tablename__ = "runs"
    __table_args__ = (
        Index("ix_runs_one_live", "thread_id", unique=True, **_IF_LIVE),
        Index("ix_runs_live", "started_at", **_IF_LIVE),
        Index("ix_runs_starter", "starter", "started_at"),
    )
    id: str = random_key()
    thread_id: str = Field(foreign_key="threads.id", index=True)
    thread_ts: str | None
    """The root that replies go to."""
    origin: Origin = name_column(Origin, default=Origin.PERSON)
    starter: str
    """Empty if no person is behind it."""
    requesters: list[str] = json_column()
    request: str
    asks: list[dict[str, Any]] = json_column(default_factory=list)
    """Each `Ask` that it has heard, oldest first. It is only ever added to."""
    asked_at: datetime
    """When the request was sent, by Slack's clock."""
    status: RunStatus = name_column(RunStatus, default=RunStatus.WORKING)
    turns: int = 0
    turns_since_input: int = 0
    idle_turns: int = 0
    draft: str = ""
    """The text of the latest turn that called no tool."""
    was_cut_off: bool = False
    failures: int = 0
    retry_at: datetime | None = None
    unsure_since: datetime | None = None
    """Since when a look-up that its next step needs has been failing."""
    actions: int = 0
    phase: Phase = name_column(Phase, default=Phase.PLANNING)
    plan: list[str] = json_column(default_factory=list)
    steps_done: int = 0
    accepted: list[str] = json_column(default_factory=list)
    gaps: list[str] = json_column(default_factory=list)
    critique: str = ""
    opinion: dict[str, Any] | None = json_column(default=None)
    """The reviewer's answer on the latest plan. Empty if it gave none."""
    rejections: int = 0
    """Plans in a row that were sent back."""
    transition: Transition | None = name_column(Transition, default=None)
    """How the pass in hand ends, if it ends in another turn."""
    heard_turn: int = 0
    """The turn after which a person last spoke."""
    slept_turn: int = 0
    """The turn after which it last came back from `wait`."""
    sleeps: int = 0
    """Since a person last spoke."""
    stopped_by: str | None = None
    """Whose stop takes effect once the row in hand has its outcome."""
    traced: int = Field(default=0, sa_type=BigInteger)
    """The last event that the debug trace has shown."""
    tokens: int = Field(default=0, sa_type=BigInteger)
    cost: int = Field(default=0, sa_type=BigInteger)
    """In millionths of a US dollar."""
    stop_reason: StopReason | None = name_column(StopReason, default=None)
    answer: str | None = None
    started_at: datetime = Field(index=True)
    ended_at: datetime | None = None

    @property
    def is_one_call(self) -> bool:
        """Then it has no model, and a thread of its own."""
        return self.origin in (Origin.UNDO, Origin.TIMED_UNDO, Origin.CLIENT)


class Call(Row, table=True):
    __tablename__ = "calls"
    __table_args__ = (
        Index("ix_calls_batch", "thread_id", "reported"),
        Index("ix_calls_state", "thread_id", "state"),
        Index("ix_calls_run", "run_id", "turn"),
        Index("ix_calls_steps", "parent_id", "turn"),
    )
    id: str = random_key()
    thread_id: str = Field(foreign_key="threads.id")
    run_id: str = Field(foreign_key="runs.id")
    parent_id: str | None = Field(default=None, foreign_key="calls.id")
    step_key: str | None = None
    tool_use_id: str
    """Empty unless the model made the call."""
    turn: int
    """For a step of a skill, its place among the steps. For a row, its number."""
    position: int
    digest: str
    """The same for calls of one tool with the same arguments, as first proposed."""
    is_skill: bool = False
    is_bulk: bool = False
    """It is a `for_each` whose rows are frozen."""
    row_risk: str | None = None
    """For a `for_each`, the risk of the tool that it names."""
    is_row: bool = False
    undoes: str | None = None
    """The call that it takes back, whose tool and arguments it has."""
    lasts: float | None = duration_column()
    """So many seconds after it starts, it is undone."""
    undo_key: str | None = None
    is_personal: bool = False
    """It started under its starter's own account. A job can outlive the tool that says so."""
    callback_token: str | None = None
    callback: str | None = None
    """The body of the first callback, redacted."""
    is_callback_failure: bool = False
    problem: str = ""
    """Why its arguments cannot be used."""
    doubt: str = ""
    """Why a review has made it ask, whatever its mode."""
    tool: str
    risk: str | None
    """None for the loop's own tools."""
    line: str
    """The call in people's words."""
    is_described: bool = False
    """Whether that is final: the tool has worded it, and people in it have their names."""
    reason: str
    requesters: list[str] = json_column()
    asks: int = 0
    """How many of its run's asks led to it."""
    proposed_at: datetime | None = Field(default=None, index=True)
    """The last time, if it was held. None for a call from before this was recorded."""
    grounds: dict[str, Any] | None = json_column(default=None)
    """The latest `Grounds` on which policy judged it."""
    judged_at: datetime | None = None
    """When those were reached."""
    revision: int = 1
    attempts: int = 0
    pauses: int = 0
    """How many of its attempts ended, without effect, in a request for input or confirmation."""
    answers: list[str] = json_column(default_factory=list)
    escalated: bool = False
    granted_by: str | None = None
    """Whose standing grant let it run without a card."""
    state: CallState = name_column(CallState, default=CallState.PENDING)
    happened: bool | None = None
    """What an approver, or a late result, has since said of its unknown outcome."""
    result: str = ""
    media: list[dict[str, Any]] = json_column(default_factory=list)
    """The blocks of the images in its result."""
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
    def may_have_effect(self) -> bool:
        """Whether it counts toward totals. A skill between its steps does, and so does a retry."""
        if self.state is CallState.UNKNOWN:
            return self.happened is not False
        if self.state in (CallState.PENDING, CallState.HELD):
            return bool(self.attempts if self.is_skill else self.tries)
        return self.state in (
            CallState.RUNNING,
            CallState.UNDER_WAY,
            CallState.SUCCEEDED,
            CallState.PARTIAL,
        )

    @property
    def is_fixed(self) -> bool:
        """Whether its arguments are not for anyone to edit."""
        return bool(self.undoes or self.is_bulk or self.is_row)

    @property
    def is_write(self) -> bool:
        return self.risk not in (None, "read")


class Revision(Row, table=True):
    """A call's validated arguments. Never changed."""

    __tablename__ = "revisions"
    call_id: str = Field(foreign_key="calls.id", primary_key=True)
    number: int = Field(primary_key=True)
    arguments: dict[str, Any] = json_column()
    fingerprint: str
    editor: str | None = None
    editor_groups: list[str] = json_column(default_factory=list)
    confirmation: str = ""
    """What the tool itself wants confirmed."""


class Attempt(Row, table=True):
    """The mark that a call started. Its key makes a second start of one attempt impossible."""

    __tablename__ = "attempts"
    call_id: str = Field(foreign_key="calls.id", primary_key=True)
    number: int = Field(primary_key=True)
    revision: int
    started_at: datetime = Field(index=True)


class Wait(Row, table=True):
    """A pause. Its copies in Slack are the outbox items whose key is its id."""

    __tablename__ = "waits"
    __table_args__ = (
        Index("ix_waits_state", "thread_id", "state"),
        Index("ix_waits_open", "state", "kind", "opened_at"),
    )
    id: str = random_key()
    thread_id: str = Field(foreign_key="threads.id")
    run_id: str = Field(foreign_key="runs.id")
    kind: WaitKind = name_column(WaitKind)
    call_id: str | None = Field(default=None, foreign_key="calls.id", index=True)
    revision: int | None = None
    basis: str = ""
    """A digest of what the card's preview was made from."""
    state: WaitState = name_column(WaitState, default=WaitState.OPEN)
    decided_by: str | None = None
    opened_at: datetime
    awaiting: list[str] = json_column(default_factory=list)
    """The people and groups who may decide, as of the latest look at the terms."""
    barred: list[str] = json_column(default_factory=list)
    addressed: list[Any] = json_column(default_factory=list)
    """The panels that it was last sent out for."""
    remind_at: datetime | None = None
    escalate_at: datetime | None = None
    due_at: datetime | None = None
    closed_at: datetime | None = None
    ends_at: datetime | None = None
    """A job's deadline, or the end of a timer."""
    poll_at: datetime | None = None
    poll_every: float | None = duration_column()
    job_state: Any = json_column(default=None, nullable=True)
    """What is needed to end it: a job's state, a server's challenge, or a result to be shared."""
    account: str | None = Field(default=None, index=True)
    """The owner and the connection that a sign-in is awaited for."""
    is_unwanted: bool = False
    """A stop has come since its job started, so the job's end wakes no model."""


class Response(Row, table=True):
    __tablename__ = "responses"
    wait_id: str = Field(foreign_key="waits.id", primary_key=True)
    user: str = Field(primary_key=True)
    choice: WaitState = name_column(WaitState)
    groups: list[str] = json_column(default_factory=list)
    """The approving groups that they were in at the time."""
    at: datetime


class Usage(Row, table=True):
    __tablename__ = "usage"
    __table_args__ = (
        Index("ix_usage_channel", "channel", "at", "cost"),
        Index("ix_usage_user", "user", "at", "cost"),
    )
    id: int | None = serial_key()
    run_id: str = Field(foreign_key="runs.id", index=True)
    channel: str
    user: str
    """The run's starter."""
    model: str
    purpose: str
    """A turn, a review, a judgment or a compaction."""
    cost: int | None = Field(sa_type=BigInteger)
    """In millionths of a US dollar. None if the model's price is not known."""
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    web_searches: int = 0
    at: datetime
