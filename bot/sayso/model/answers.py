"""Answers in JSON. The prompt always has the schema, and where it can the API enforces it too."""

import json
import re
from collections.abc import Iterator
from typing import Any

_MAX_OPTIONAL, _MAX_UNIONS = 24, 16
_FENCED = re.compile(r"^\s*```(?:json)?(.*)```\s*$", re.DOTALL | re.MULTILINE)

JsonSchema = dict[str, Any]


class _Open(Exception):
    """The API could hold an answer to it only by narrowing it, as `dict[str, int]` to `{}`."""


def asking_for(schema: JsonSchema) -> str:
    return f"Answer with JSON alone, which fits this schema: {json.dumps(schema)}"


def unfenced(answer: str) -> str:
    return fenced[1] if (fenced := _FENCED.search(answer)) else answer


def can_be_enforced(schema: JsonSchema) -> bool:
    try:
        parts = [*_parts(schema, schema.get("$defs", {}), ())]
    except _Open:
        return False
    optional = sum(len(p.get("properties", ())) - len(p.get("required", ())) for p in parts)
    unions = sum("anyOf" in part or "oneOf" in part for part in parts)
    return optional <= _MAX_OPTIONAL and unions <= _MAX_UNIONS


def _parts(part: JsonSchema, named: JsonSchema, within: tuple[str, ...]) -> Iterator[JsonSchema]:
    match part:
        case {"$ref": reference} if reference not in within:
            inner, within = [named[reference.rpartition("/")[2]]], (*within, reference)
        case {"anyOf": options} | {"oneOf": options}:
            inner = options
        case {"properties": properties} if not part.get("additionalProperties"):
            inner = properties.values()
        case {"items": items} if "prefixItems" not in part:
            inner = [items]
        case {"type": "string" | "integer" | "number" | "boolean" | "null"}:
            inner = []
        case _:
            raise _Open
    yield part
    for each in inner:
        yield from _parts(each, named, within)
