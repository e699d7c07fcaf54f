"""What a script is written in: blocks, replies and faults."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from sayso_handlers.standins.values import Json

from .request import ReceivedRequest


@dataclass(frozen=True)
class RawCall:
    name: str
    json_text: str
    id: str | None


ScriptedBlock = Json | RawCall


def text(text: str) -> Json:
    return {"type": "text", "text": text}


def call(name: str, /, **input: object) -> Json:
    """A tool call, which gets a fresh id each time it is sent."""
    return {"type": "tool_use", "name": name, "input": input}


def raw_call(name: str, json_text: str, id: str | None = None) -> RawCall:
    """A tool call whose input is streamed exactly as given, valid JSON or not."""
    return RawCall(name, json_text, id)


def thinking(text: str) -> Json:
    return {"type": "thinking", "thinking": text}


def redacted_thinking() -> Json:
    return {"type": "redacted_thinking"}


class ScriptedReply:
    """One assistant message.

    It opens with an empty thinking block, unless `thinking` is false or it opens with its own.
    The stop reason defaults to `tool_use` if it holds a call, and otherwise to `end_turn`.
    """

    def __init__(
        self,
        *blocks: ScriptedBlock,
        stop_reason: str | None = None,
        stop_details: Json | None = None,
        thinking: bool = True,
    ) -> None:
        self.blocks = blocks
        self.stop_reason = stop_reason
        self.stop_details = stop_details
        self.thinking = thinking


@dataclass(frozen=True)
class ApiError:
    status: int
    type: str
    message: str = ""
    retry_after: float | None = None
    code: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class BrokenStream:
    """Status 200, then a break halfway through the reply's last block."""

    reply: ScriptedReply | ScriptedBlock
    how: Literal["overloaded", "drop", "clean_end"] = "overloaded"


ScriptedOutcome = ScriptedReply | ScriptedBlock | ApiError | BrokenStream
Responder = Callable[[ReceivedRequest], "ScriptStep | Awaitable[ScriptStep]"]
ScriptStep = ScriptedOutcome | Responder
