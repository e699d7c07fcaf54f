"""An accepted request, in the terms that scripts and tests ask about."""

from dataclasses import dataclass
from itertools import takewhile

from sayso_handlers.standins.values import Json

from .wire import as_blocks


@dataclass(frozen=True)
class ToolResult:
    id: str
    text: str
    is_error: bool


@dataclass(frozen=True)
class ReceivedRequest:
    body: Json

    @property
    def system(self) -> str:
        return _text(as_blocks(self.body.get("system", [])))

    @property
    def tools(self) -> list[str]:
        return [tool["name"] for tool in self.body.get("tools", [])]

    @property
    def messages(self) -> list[Json]:
        return list(self.body["messages"])

    @property
    def results(self) -> list[ToolResult]:
        """The tool results since the last assistant message."""
        return [
            ToolResult(block["tool_use_id"], _text([block]), block.get("is_error", False))
            for block in self._new_blocks()
            if block["type"] == "tool_result"
        ]

    @property
    def new_text(self) -> str:
        """The user text since the last assistant message, without tool results."""
        return _text([block for block in self._new_blocks() if block["type"] == "text"])

    @property
    def text(self) -> str:
        """The text and tool results of every message."""
        return _text(_blocks(self.messages))

    def _new_blocks(self) -> list[Json]:
        newest_first = takewhile(lambda m: m["role"] != "assistant", reversed(self.messages))
        return _blocks([message for message in newest_first if message["role"] == "user"][::-1])


def _blocks(messages: list[Json]) -> list[Json]:
    return [block for message in messages for block in as_blocks(message["content"])]


def _text(blocks: list[Json]) -> str:
    texts = []
    for block in blocks:
        if block["type"] == "text":
            texts.append(block["text"])
        elif block["type"] == "tool_result":
            texts.append(_text(as_blocks(block.get("content", []))))
    return "\n".join(texts)
