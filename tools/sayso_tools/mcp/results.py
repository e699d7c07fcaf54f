"""From a server's result to a tool's."""

import base64
import json
from collections.abc import Sequence
from typing import Any

from mcp import types

from sayso_tools.contract import Output, ReportedError


def to_output(result: types.CallToolResult, caveats: Sequence[str] = ()) -> Output:
    pieces = list(map(_read, result.content))
    texts = [piece for piece in pieces if isinstance(piece, str)]
    if result.structured_content is not None:
        texts = _with_data(texts, result.structured_content)
    text = "\n".join([*caveats, *texts])
    if result.is_error:
        raise ReportedError(text.strip() or "It gave no reason.")
    return Output(text, [piece for piece in pieces if isinstance(piece, bytes)])


def _read(block: types.ContentBlock) -> str | bytes:
    """Bytes are an image."""
    match block:
        case types.TextContent():
            return block.text
        case types.ImageContent():
            return _image(block.data)
        case types.ResourceLink():
            return f"[A link to {block.name}: {block.uri}]"
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return resource.text
        case types.EmbeddedResource(resource=types.BlobResourceContents() as blob):
            if (blob.mime_type or "").startswith("image/"):
                return _image(blob.blob)
            return f"[A binary file, which cannot be shown: {blob.uri}]"
    return f"[Content of the type {block.type}, which cannot be shown.]"


def _image(data: str) -> str | bytes:
    try:
        return base64.b64decode(data)
    except ValueError:
        return "[An image that is damaged.]"


def _with_data(texts: list[str], data: Any) -> list[str]:
    """Servers mostly send the same twice. JSON with nothing beside it can be stored as a table."""
    is_wrapped = isinstance(data, dict) and len(data) == 1
    inner = next(iter(data.values())) if is_wrapped else data
    if texts == [inner]:
        return texts
    is_itemised = isinstance(inner, list) and len(inner) == len(texts)
    if is_itemised and all(map(_says, texts, inner)):
        texts = []
    prose = [text for text in texts if not (_says(text, data) or _says(text, inner))]
    # The SDKs put "result" around whatever is not an object.
    shown = inner if is_wrapped and "result" in data else data
    return [*prose, json.dumps(shown, ensure_ascii=False)]


def _says(text: str, value: Any) -> bool:
    try:
        return bool(text == value or json.loads(text) == value)
    except (ValueError, RecursionError):
        return False
