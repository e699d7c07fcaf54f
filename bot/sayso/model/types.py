"""What goes to the model and what comes back."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

Block = dict[str, Any]

THINKING = ("thinking", "redacted_thinking")

WEB_SEARCH: dict[str, Any] = {
    "type": "web_search_20260318",
    "name": "web_search",
    "max_uses": 5,
    "allowed_callers": ["direct"],  # Not from code execution, whose blocks we do not handle.
}
"""The API runs this tool itself, in the middle of a reply."""


def text_block(text: str) -> Block:
    return {"type": "text", "text": text}


@dataclass(frozen=True)
class Request:
    model: str
    system: str
    tools: list[dict[str, Any]]
    messages: list[dict[str, Any]]
    roomy: bool
    """Allow a longer reply than usual, since one was cut off."""


@dataclass
class Tokens:
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    web_searches: int = 0


class Ending(Enum):
    CALLS = auto()
    TEXT = auto()
    PAUSED = auto()
    CUT_OFF = auto()
    REFUSED = auto()


@dataclass(frozen=True)
class Reply:
    ending: Ending
    tokens: Tokens
    blocks: list[Block] = field(default_factory=list)
    """Fit to store and send back. Only a reply that ends in CALLS has tool_use blocks."""
    bad_inputs: dict[str, str] = field(default_factory=dict)
    """By tool_use id: why the input was left out."""
    thinking_altered: bool = False
    """Redaction changed a thinking block, so its signature no longer holds."""
    detail: str = ""


@dataclass(frozen=True)
class Failure:
    problem: str
    """In plain words, for the thread."""
    retry: bool
    tokens: Tokens = field(default_factory=Tokens)
    retry_after: float = 0
    thinking_rejected: bool = False
    media_rejected: bool = False
