"""Gathering a streamed reply.

The SDK's own accumulator parses a tool's whole input again at every delta, which takes minutes on
large arguments, and it passes off a truncated input as a valid one.
"""

from collections import defaultdict
from typing import Any

from sayso.domain.messages import ContentBlock, Tokens

_COUNTERS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_read_input_tokens": "cache_read_tokens",
    "cache_creation_input_tokens": "cache_write_tokens",
}
_PIECES = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


class Gathered:
    def __init__(self) -> None:
        self.tokens = Tokens()
        self.stop_reason: str | None = None
        self.refusal_category: str | None = None
        self.complete = False
        self._blocks: dict[int, ContentBlock] = {}
        self._pieces: dict[tuple[int, str], list[str]] = defaultdict(list)

    def add(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "content_block_delta" if field := _PIECES.get(event["delta"]["type"]):
                self._pieces[event["index"], field].append(event["delta"][field])
            case "content_block_delta" if event["delta"]["type"] == "citations_delta":
                block = self._blocks[event["index"]]
                block["citations"] = [*(block.get("citations") or ()), event["delta"]["citation"]]
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
            case "message_start":
                self._count(event["message"].get("usage") or {})
            case "message_delta":
                self._count(event.get("usage") or {})
                self.stop_reason = event["delta"].get("stop_reason")
                self.refusal_category = (event["delta"].get("stop_details") or {}).get("category")
            case "message_stop":
                self.complete = True

    def blocks(self) -> list[ContentBlock]:
        """A block with an input carries it unparsed, as `partial_json`."""
        blocks = {index: dict(block) for index, block in self._blocks.items()}
        for (index, field), pieces in self._pieces.items():
            blocks[index][field] = (blocks[index].get(field) or "") + "".join(pieces)
        return list(blocks.values())

    def _count(self, usage: dict[str, Any]) -> None:
        for theirs, ours in _COUNTERS.items():
            if (count := usage.get(theirs)) is not None:
                setattr(self.tokens, ours, count)
        if used := usage.get("server_tool_use"):
            self.tokens.web_searches = used.get("web_search_requests") or 0
