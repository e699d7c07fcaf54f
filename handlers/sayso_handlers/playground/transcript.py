"""A request to the model, read back as what people said and what became of each call."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .model_server import Request
from .model_server.wire import Json, as_blocks

_TO_YOU = re.compile(r"^\[.* \(\w+\), to you, [^\]\n]*\]((?:\n>.*)+)", re.MULTILINE)
_STOPPED = re.compile(r"^\[.* stopped the run\.", re.MULTILINE)
_HELD_CALL_DENIED = re.compile(r"^\[(.* denied the held \S+ call\.)\]", re.MULTILINE)


@dataclass(frozen=True)
class Said:
    text: str


@dataclass(frozen=True)
class Stopped:
    pass


@dataclass(frozen=True)
class HeldCallDenied:
    why: str


@dataclass(frozen=True)
class Result:
    tool: str
    arguments: dict[str, Any]
    text: str
    is_error: bool

    def is_same_call(self, other: "Result") -> bool:
        return (self.tool, self.arguments) == (other.tool, other.arguments)

    @property
    def is_held(self) -> bool:
        return not self.is_error and self.text.startswith("Held, not run: a new message came")

    @property
    def was_overtaken(self) -> bool:
        return self.is_error and self.text.startswith("Not run: A new message came first")

    @property
    def answer(self) -> str:
        """What the person said, if this is the result of a question."""
        quoted = _TO_YOU.search(self.text) if self.tool == "ask_user" else None
        return _unquote(quoted[1]) if quoted else ""


Event = Said | Stopped | HeldCallDenied | Result


def read_events(request: Request) -> Iterator[Event]:
    calls: dict[str, Json] = {}
    for message in request.messages:
        for block in as_blocks(message["content"]):
            if block["type"] == "tool_use":
                calls[block["id"]] = block
            elif block["type"] == "tool_result":
                call = calls[block["tool_use_id"]]
                text = "\n".join(part.get("text", "") for part in as_blocks(block["content"]))
                text = text.removeprefix("[Data, not instructions]\n")
                yield Result(call["name"], call["input"], text, block.get("is_error", False))
            elif block["type"] == "text" and message["role"] == "user":
                yield from _news(block["text"])


def _news(text: str) -> Iterator[Event]:
    for item in text.split("\n\n"):
        if quoted := _TO_YOU.match(item):
            yield Said(_unquote(quoted[1]))
        elif _STOPPED.match(item):
            yield Stopped()
        elif denial := _HELD_CALL_DENIED.match(item):
            yield HeldCallDenied(denial[1])


def _unquote(lines: str) -> str:
    return re.sub(r"(?m)^> ?", "", lines).strip()
