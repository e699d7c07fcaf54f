"""A request as the model reads it: tools, system prompt and messages in one flat sequence."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from sayso_handlers.standins.values import Json

from .media import count_pages
from .wire import as_blocks

CHARACTERS_PER_TOKEN = 4
TOKENS_PER_IMAGE = 1600
TOKENS_PER_PAGE = 1600


@dataclass
class Part:
    path: str
    # "tools", "instructions", or the role of the message that holds the block.
    source: str
    # Without cache markers, and with string shorthand expanded.
    block: Json
    # The lifetimes that its cache markers ask for.
    cache_ttls: list[str]
    tokens: int


def flatten(body: Json) -> list[Part]:
    parts = [make_part(*located) for located in _blocks(body)]
    if marker := body.get("cache_control"):
        parts[-1].cache_ttls.append(marker.get("ttl", "5m"))
    return parts


def make_part(path: str, source: str, block: Json) -> Part:
    block, inner = dict(block), []
    if block.get("type") == "tool_result":
        inner = [dict(item) for item in as_blocks(block.pop("content", []))]
    markers = [item.pop("cache_control") for item in (*inner, block) if "cache_control" in item]
    tokens = sum(map(estimate_tokens, (*inner, block)))
    if inner:
        block["content"] = inner
    return Part(path, source, block, [marker.get("ttl", "5m") for marker in markers], tokens)


def estimate_tokens(block: Json) -> int:
    if block.get("type") == "image":
        return TOKENS_PER_IMAGE
    if block.get("type") == "document" and block["source"]["type"] == "base64":
        return TOKENS_PER_PAGE * count_pages(block["source"]["data"])
    content = {key: value for key, value in block.items() if key != "signature"}
    return len(json.dumps(content, ensure_ascii=False)) // CHARACTERS_PER_TOKEN


def _blocks(body: Json) -> Iterator[tuple[str, str, Json]]:
    for index, tool in enumerate(body.get("tools", [])):
        # A deferred tool stays out of the prompt until something refers to it.
        if not tool.get("defer_loading"):
            yield f"tools.{index}", "tools", tool
    for index, block in enumerate(as_blocks(body.get("system", []))):
        yield f"system.{index}", "instructions", block
    for number, message in enumerate(body["messages"]):
        for index, block in enumerate(as_blocks(message["content"])):
            yield f"messages.{number}.content.{index}", message["role"], block
