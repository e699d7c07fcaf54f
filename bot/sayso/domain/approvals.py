"""What a client sends, and what it is answered. The OpenAPI description is made from these."""

from enum import StrEnum, auto
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

ACTION = r"[A-Za-z0-9_.-]{1,100}"


class _Body(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)


class AskBody(_Body):
    action: str = Field(pattern=f"^{ACTION}$")
    arguments: dict[str, Any] = {}
    reason: str = Field(default="", max_length=2_000)


class ConsumeBody(_Body):
    arguments: dict[str, Any]
    consumer: str | None = Field(
        default=None,
        min_length=1,
        max_length=255,
        description="Made up at random. Only a repeat with the same one is answered 200 again.",
    )


class OutcomeBody(_Body):
    succeeded: bool
    text: str = Field(default="", max_length=10_000)


class ApprovalStatus(StrEnum):
    PENDING = auto()
    APPROVED = auto()
    DENIED = auto()
    EXPIRED = auto()
    CANCELLED = auto()
    REFUSED = auto()
    CONSUMED = auto()


class Approval(BaseModel, frozen=True):
    id: str
    status: ApprovalStatus
    arguments: dict[str, Any] = Field(description="As last edited.")
    approvers: list[str] = Field(description="The ids of those who approved it, or denied it.")
    reason: str = Field(description="Why it ended as it did, if anyone said.")


class Problem(StrEnum):
    BAD_REQUEST = auto()
    UNAUTHORIZED = auto()
    NOT_FOUND = auto()
    METHOD_NOT_ALLOWED = auto()
    CONFLICT = auto()
    TOO_LARGE = auto()
    RATE_LIMITED = auto()
    TOO_MANY_OPEN = auto()
    UNAVAILABLE = auto()


class ErrorBody(BaseModel, frozen=True):
    error: Problem
    message: str


class ApiRefusal(Exception):
    """The message is for the client."""

    def __init__(self, problem: Problem, message: str) -> None:
        super().__init__(message)
        self.problem = problem
