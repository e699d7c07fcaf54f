"""A request as one provider takes it."""

from typing import Any

import anthropic

from sayso.domain.messages import WEB_SEARCH, ContentBlock, Request, text_block, with_media_changed
from sayso.model.answers import asking_for, can_be_enforced
from sayso.model.prefix import STOP_SEQUENCES, as_text
from sayso.settings.provider import Provider

_MAX_TOKENS = 32_000
_ROOMY_MAX_TOKENS = 64_000  # The most that every current model accepts.
_CACHED = {"type": "ephemeral"}
_BASIC_SEARCH = {"type": "web_search_20250305", "name": "web_search", "max_uses": 5}
_UNSEEN = "[Here was {}, which you cannot be shown. Tell people so, if it matters.]"


def body_of(request: Request, provider: Provider) -> dict[str, Any]:
    # A request without tools is asked once, so writing it to the cache would only cost more.
    is_turn, in_lines = bool(request.tools), request.protocol == "prefix"
    request = as_text(request) if in_lines else request
    instructions, schema = request.system, request.answer_schema
    output: dict[str, Any] = {"effort": request.effort} if request.effort else {}
    if schema:
        instructions += f"\n\n{asking_for(schema)}"
        if provider.enforces_schemas and not in_lines and can_be_enforced(schema):
            output["format"] = {"type": "json_schema", "schema": anthropic.transform_schema(schema)}
    is_cached, system = is_turn and not in_lines, text_block(instructions)
    search = _BASIC_SEARCH if provider.name == "vertex" else WEB_SEARCH
    body = {
        "model": provider.id_of(request.model),
        "stream": True,
        "max_tokens": request.max_tokens or (_ROOMY_MAX_TOKENS if request.roomy else _MAX_TOKENS),
        "system": [{**system, "cache_control": _CACHED} if is_cached else system],
        "tools": [search if tool == WEB_SEARCH else tool for tool in request.tools],
        "messages": _readable(request.messages, provider),
        "stop_sequences": is_turn and in_lines and STOP_SEQUENCES,
        "cache_control": is_cached and _CACHED,
        "output_config": output,
        "thinking": request.show_thinking and {"type": "adaptive", "display": "summarized"},
    }
    return {name: value for name, value in body.items() if value}


def _readable(messages: list[dict[str, Any]], provider: Provider) -> list[dict[str, Any]]:
    """A local server drops what it cannot read without a word, or fails every later request."""

    def shown(block: ContentBlock) -> ContentBlock:
        if block["type"] == "image":
            return block if provider.reads_images else text_block(_UNSEEN.format("an image"))
        return block if provider.reads_pdfs else text_block(_UNSEEN.format("a PDF"))

    reads_all = provider.reads_images and provider.reads_pdfs
    return messages if reads_all else with_media_changed(messages, shown)
