"""What goes to the model and what comes back."""

import json
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

ContentBlock = dict[str, Any]

THINKING = ("thinking", "redacted_thinking")

WEB_SEARCH: dict[str, Any] = {
    "type": "web_search_20260318",
    "name": "web_search",
    "max_uses": 5,
    "allowed_callers": ["direct"],  # Not from code execution, whose blocks we do not handle.
}
"""The API runs this tool itself, in the middle of a reply."""


def text_block(text: str) -> ContentBlock:
    return {"type": "text", "text": text}


def estimate_tokens(content: list[ContentBlock]) -> int:
    """Rough, and enough to decide when to compact."""
    size = len(json.dumps(content, ensure_ascii=False).encode(errors="replace"))
    pages = sum(block["source"]["pages"] for block in content if "source" in block)
    return size // 4 + pages * 1_600


@dataclass(frozen=True)
class Request:
    model: str
    system: str
    tools: list[dict[str, Any]]
    messages: list[dict[str, Any]]
    roomy: bool = False
    """Allow a longer reply than usual, since one was cut off."""
    fallback_model: str | None = None
    protocol: str = "tools"
    effort: str | None = None
    show_thinking: bool = False
    answer_schema: dict[str, Any] | None = None
    """The reply's text is to be JSON that fits this."""


@dataclass
class Tokens:
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    web_searches: int = 0

    @property
    def prompt(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens


class Ending(Enum):
    CALLS = auto()
    TEXT = auto()
    MISSHAPEN = auto()  # It could not be read. `detail` is the correction for the model.
    PAUSED = auto()
    CUT_OFF = auto()
    REFUSED = auto()


@dataclass(frozen=True)
class Reply:
    ending: Ending
    tokens: Tokens
    blocks: list[ContentBlock] = field(default_factory=list)
    """Fit to store and send back. Only a reply that ends in CALLS has tool_use blocks."""
    bad_inputs: dict[str, str] = field(default_factory=dict)
    """By tool_use id: why the input was left out."""
    thinking_altered: bool = False
    """Redaction changed a thinking block, so its signature no longer holds."""
    detail: str = ""
    model: str | None = None
    """Set if it came from the fallback model."""
    before: "Failure | None" = None
    """The overload that made it fall back."""

    @property
    def text(self) -> str:
        """Citations cut a sentence into several blocks, so nothing goes between those."""
        texts = [block for block in self.blocks if block["type"] == "text"]
        joint = "" if any(block.get("citations") for block in texts) else "\n\n"
        return joint.join(block["text"] for block in texts)


@dataclass(frozen=True)
class Failure:
    problem: str
    """In plain words, for the thread."""
    retry: bool
    tokens: Tokens = field(default_factory=Tokens)
    retry_after: float = 0
    thinking_rejected: bool = False
    media_rejected: bool = False
    too_long: bool = False
    overloaded: bool = False
    model: str | None = None
    before: "Failure | None" = None
