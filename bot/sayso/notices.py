"""What the agent has to tell people, without how it looks.

These are stored in the outbox: add fields only with defaults.
"""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from sayso.transitions import CallState, RunStatus, StopReason, WaitState


class Standing(BaseModel, frozen=True):
    """Where a wait stands: who settled it, how and when."""

    state: WaitState = WaitState.OPEN
    by: str | None = None
    at: datetime | None = None
    note: str = ""


class Question(BaseModel, frozen=True):
    kind: Literal["question"] = "question"
    wait_id: str
    text: str
    options: list[str]
    people: list[str]
    standing: Standing = Standing()


class ApprovalRequest(BaseModel, frozen=True):
    kind: Literal["approval"] = "approval"
    wait_id: str
    revision: int
    line: str
    tool: str
    purpose: str
    risk: str
    arguments: dict[str, Any]
    diff: str
    reason: str
    request: str
    requester: str
    approvers: list[str]
    quorum: int
    signers: list[str] = []
    unknown_attempt: str | None
    """An earlier call of this tool in the thread that may or may not have taken effect."""
    standing: Standing = Standing()


class Progress(BaseModel, frozen=True):
    kind: Literal["progress"] = "progress"
    run_id: str
    activity: str
    actions: int
    stop_reason: StopReason | None = None


class Finding(BaseModel, frozen=True):
    kind: Literal["finding"] = "finding"
    markdown: str


class UnknownOutcome(BaseModel, frozen=True):
    kind: Literal["unknown_outcome"] = "unknown_outcome"
    line: str
    why: str


class ReceiptItem(BaseModel, frozen=True):
    tool: str
    line: str
    is_read: bool
    outcome: CallState
    decided_by: list[str]


class Summary(BaseModel, frozen=True):
    kind: Literal["summary"] = "summary"
    stop_reason: StopReason
    markdown: str
    """The answer if the run is done, and otherwise any unfinished text."""
    detail: str
    stopped_by: str | None
    receipt: list[ReceiptItem]
    wait_id: str | None
    """Set if Continue is offered."""
    standing: Standing = Standing()


class Hint(BaseModel, frozen=True):
    """A private note. `{people}` in the text stands for `people`."""

    kind: Literal["hint"] = "hint"
    to: str
    text: str
    people: list[str]


class Seen(BaseModel, frozen=True):
    kind: Literal["seen"] = "seen"
    ts: str


class Status(BaseModel, frozen=True):
    kind: Literal["status"] = "status"
    status: RunStatus
    title: str


Post = Question | ApprovalRequest | Progress | Finding | UnknownOutcome | Summary
"""Notices that become messages in the thread, in order."""

Notice = Post | Hint | Seen | Status
NOTICE: TypeAdapter[Notice] = TypeAdapter(Annotated[Notice, Field(discriminator="kind")])
