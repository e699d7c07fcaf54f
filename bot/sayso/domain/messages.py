"""What goes to the model and what comes back."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

ContentBlock = dict[str, Any]

THINKING = ("thinking", "redacted_thinking")
MEDIA = ("image", "document")

WEB_SEARCH: dict[str, Any] = {
    "type": "web_search_20260318",
    "name": "web_search",
    "max_uses": 5,
    "allowed_callers": ["direct"],  # Not from code execution, whose blocks we do not handle.
}
"""The API runs this tool itself, in the middle of a reply."""


def text_block(text: str) -> ContentBlock:
    return {"type": "text", "text": text}


def blocks_in(holders: Sequence[dict[str, Any]]) -> Iterator[ContentBlock]:
    """Every block of these messages, those inside a result included."""
    for holder in holders:
        for block in holder["content"]:
            yield block
            if _has_parts(block):
                yield from blocks_in([block])


def with_media_changed(
    holders: Sequence[dict[str, Any]], change: Callable[[ContentBlock], ContentBlock]
) -> list[dict[str, Any]]:
    def visit(block: ContentBlock) -> ContentBlock:
        if _has_parts(block):
            return with_media_changed([block], change)[0]
        return change(block) if block["type"] in MEDIA else block

    return [{**holder, "content": [*map(visit, holder["content"])]} for holder in holders]


def _has_parts(block: ContentBlock) -> bool:
    return block["type"] == "tool_result" and isinstance(block["content"], list)


def estimate_tokens(content: list[ContentBlock]) -> int:
    """Rough, and enough to decide when to compact."""
    size = len(json.dumps(content, ensure_ascii=False).encode(errors="replace"))
    pages = sum(block["source"]["pages"] for block in content if "source" in block)
    return size // 4 + pages * 1_600


class RenderedPrefix(NamedTuple):
    """What every request of a thread begins with. The same digest means the same bytes."""

    digest: str
    system: str
    tools: list[dict[str, Any]]


@dataclass(frozen=True)
class Request:
    model: str
    system: str
    tools: list[dict[str, Any]]
    messages: list[dict[str, Any]]
    roomy: bool = False
    """Allow a longer reply than usual, since one was cut off."""
    max_tokens: int | None = None
    """The config's limit for every reply, if it sets one."""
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
    before: "Reply | Failure | None" = None
    """The overload or the refusal that made it fall back."""
    text: str = ""
    """What its text blocks say, as people are to read it."""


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
    before: "Reply | Failure | None" = None
