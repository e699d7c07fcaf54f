"""Mending replies before the SDK checks them, since it refuses a whole reply for any one flaw.

Whatever Sayso has no use for is dropped, so that a flaw in it costs nothing.
"""

import json
from typing import Any

from mcp import types
from mcp.shared.inbound import find_invalid_x_mcp_header
from mcp.types.methods import validate_server_result
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import TypeAdapter, ValidationError

LOST = "sayso/lost"
"""In the `_meta` of a mended listing: the name of each tool that was left out, and why."""

_COMPLETE = {"resultType": "complete"}
_LISTING = _COMPLETE | {"ttlMs": 0, "cacheScope": "private"}
_OF_A_TOOL = ("name", "title", "description", "inputSchema", "annotations", "execution")
_OF_CONTENT = ("type", "text", "data", "blob", "name", "uri", "mimeType")
_BLOCK: TypeAdapter[types.ContentBlock] = TypeAdapter(types.ContentBlock)
_NO = (None, False, "false")


async def mend(message: Any, call_next: Any) -> Any:
    """Middleware for the SDK's client."""
    reply = await call_next(message)
    match message.method:
        case "initialize":
            return _greeting(reply)
        case "tools/list":
            return _listing(reply, message.context.protocol_version)
        case "tools/call" if reply.get("resultType") in (None, "complete"):
            return _result(reply, message.context.protocol_version)
        case "tasks/get" if isinstance(result := reply.get("result"), dict):
            return reply | {"result": _result(result, message.context.protocol_version)}
    return reply


def _greeting(reply: dict[str, Any]) -> dict[str, Any]:
    """Servers that greet in this way announce changes unasked, whatever their capabilities."""
    about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "", "version": ""}}
    return _only(reply, "protocolVersion") | about


def _listing(reply: dict[str, Any], version: str) -> dict[str, Any]:
    tools, lost = [], []
    for offer in _as_list(reply.get("tools")):
        tool = _tool(offer)
        if why := _flaw_of(tool, version):
            lost.append((str(tool.get("name", "(no name)")), why))
        else:
            tools.append(tool)
    cursor = reply.get("nextCursor")
    more = {} if cursor is None else {"nextCursor": str(cursor)}
    return _LISTING | more | {"tools": tools, "_meta": {LOST: lost}}


def _tool(offer: object) -> dict[str, Any]:
    tool = _only(offer, *_OF_A_TOOL)
    if isinstance(schema := tool.get("inputSchema") or {}, dict):
        for key, kind in (("properties", dict), ("required", list)):
            if not isinstance(schema.get(key), kind):
                schema.pop(key, None)
        tool["inputSchema"] = schema | {"type": "object"}
    return tool


def _flaw_of(tool: dict[str, Any], version: str) -> str | None:
    try:
        validate_server_result("tools/list", version, _LISTING | {"tools": [tool]})
        types.Tool.model_validate(tool, by_name=False)
    except ValidationError as error:
        first = error.errors()[0]
        path = first["loc"][2:] if first["loc"][0] == "tools" else first["loc"]
        return f"{'.'.join(map(str, path[:3]))}: {first['msg']}."
    if version in MODERN_PROTOCOL_VERSIONS:  # The SDK would drop it without a word.
        return find_invalid_x_mcp_header(tool["inputSchema"])
    return None


def _result(reply: dict[str, Any], version: str) -> dict[str, Any]:
    if not reply.keys() & {"content", "structuredContent", "isError"}:
        return reply  # Nothing in it says how the call went.
    content = [*map(_block, _as_list(reply.get("content")))]
    data = reply.get("structuredContent")
    if not (data is None or isinstance(data, dict) or version in MODERN_PROTOCOL_VERSIONS):
        data = {"result": data}
    is_error = reply.get("isError") not in _NO
    return _COMPLETE | {"content": content, "structuredContent": data, "isError": is_error}


def _block(given: object) -> dict[str, Any]:
    block = _only(given, *_OF_CONTENT)
    match given:
        case str():
            return _text(given)
        case {"text": text} if text is not None:
            return _text(text if isinstance(text, str) else json.dumps(text, ensure_ascii=False))
        case {"type": "image"}:
            block["mimeType"] = ""  # The data shows it.
        case {"resource": resource}:
            block["resource"] = {"uri": ""} | _only(resource, *_OF_CONTENT)
    try:
        _BLOCK.validate_python(block, by_name=False)
    except ValidationError:
        return _text(f"[Content of the type {block.get('type')!s:.40}, which cannot be read.]")
    return block


def _text(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def _only(value: object, *keys: str) -> dict[str, Any]:
    fields = value if isinstance(value, dict) else {}
    return {key: fields[key] for key in keys if fields.get(key) is not None}


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
