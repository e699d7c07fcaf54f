"""What every tool is, whatever its source."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

Risk = Literal["read", "write", "destructive"]
Arguments = dict[str, Any]

REDACTED = "[redacted]"
"""What the model sees in place of a secret."""


class ToolError(Exception):
    """The tool failed and changed nothing. The model reads the message."""


class StaleApproval(ToolError):
    """What the approver was shown is no longer what would happen."""


class NeedsInput(Exception):
    """Raise before any effect. The tool is called again with the answer in `ctx.answers`."""

    def __init__(self, question: str, options: Sequence[str] = ()) -> None:
        super().__init__(question)
        self.options = list(options)


class NeedsConfirmation(Exception):
    """Raise before any effect. After approval, the tool is called again with `ctx.confirmed`."""


@dataclass(frozen=True, kw_only=True)
class ToolContext:
    """Who asked for a call, and where."""

    requester: str
    """The Slack id of the person who started the run."""
    channel: str
    """The Slack id of the channel or DM."""
    idempotency_key: str
    """The same for every attempt at this call, and different for every other call."""
    workspace: Path | None = None
    """The folder that this channel's file tools are confined to."""
    answers: tuple[str, ...] = ()
    """The answer to each NeedsInput that this call has raised, in order."""
    confirmed: bool = False
    """Whether this call raised NeedsConfirmation, and that was approved."""
    approved_basis: str = ""
    """The basis of the preview that was approved. A tool checks it as it makes its change."""


@dataclass(frozen=True)
class Preview:
    """What a call would do, for its approval card."""

    line: str
    """If empty, the card makes one from the arguments."""
    diff: str = ""
    """A diff, or any other text that shows the effect."""
    basis: str = ""
    """A digest of the state that was previewed. If it changes, the approval no longer holds."""


@dataclass(frozen=True, kw_only=True)
class Tool:
    name: str
    description: str
    schema: dict[str, Any]
    risk: Risk
    fingerprint: str
    """A digest of the definition. If it changes, earlier approvals no longer hold."""
    validate: Callable[[Arguments], Arguments]
    """Returns the arguments as they will run, in JSON with defaults filled in, or raises
    ToolError."""
    run: Callable[[Arguments, ToolContext], Awaitable[str]]
    preview: Callable[[Arguments, ToolContext], Awaitable[Preview]] | None = None
    idempotent: bool = False
    timeout: float | None = None
