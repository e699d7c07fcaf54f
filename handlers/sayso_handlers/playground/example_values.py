"""A plain value that fits a JSON schema."""

import math
import re
from collections.abc import Mapping
from typing import Any

AnySchema = Mapping[str, Any]
# A server's schema can be anything, and a type can hold itself.
NO_EXAMPLE = (AttributeError, LookupError, RecursionError, TypeError, ValueError)

_FORMATS = {
    "date": "2030-01-01",
    "date-time": "2030-01-01T12:00:00Z",
    "time": "12:00:00",
    "duration": "P1D",
    "email": "someone@example.com",
    "uri": "https://example.com/",
    "ipv4": "192.0.2.1",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
# The SDK moves the limits that the API cannot enforce into the description.
_DESCRIBED_LIMIT = re.compile(r"[{ ]((?:min|max|exclusiveM|multipleOf)\w*): (-?[\d.]+)(?=[,}])")
_DESCRIBED_CONSTANT = re.compile(r"[{ ]const: ([^,}]*)")


def example(schema: AnySchema, text: str = "text", root: AnySchema | None = None) -> object:
    """It heeds no `pattern`. Raises one of NO_EXAMPLE."""
    root, described = root or schema, schema.get("description", "")
    limits = {name: float(value) for name, value in _DESCRIBED_LIMIT.findall(described)}
    schema = {**limits, **schema}
    if "$ref" in schema:
        return example(root["$defs"][schema["$ref"].rpartition("/")[2]], text, root)
    if "const" in schema:
        return schema["const"]
    if values := schema.get("examples") or schema.get("enum"):
        return values[0]
    if choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return example(choices[0], text, root)
    match schema.get("type", "string"):
        case "object":
            names = schema.get("required", [])
            return {name: example(schema["properties"][name], text, root) for name in names}
        case "array":
            least = [schema.get("items", {})] * int(schema.get("minItems", 0))
            return [example(item, text, root) for item in schema.get("prefixItems", least)]
        case "integer" | "number":
            return _number(schema)
        case "boolean":
            return False
        case "string" if constant := _DESCRIBED_CONSTANT.search(described):
            return constant[1]
        case "string":
            padded = text.ljust(int(schema.get("minLength", 0)), ".")
            fitted = padded[: int(schema.get("maxLength", len(padded)))]
            return _FORMATS.get(schema.get("format", ""), fitted)
    return None


def _number(schema: AnySchema) -> float:
    above = schema.get("exclusiveMinimum", -math.inf)
    below = schema.get("exclusiveMaximum", math.inf)
    least, most = schema.get("minimum", above), schema.get("maximum", below)
    step = schema.get("multipleOf", 1)
    tried: list[float] = [least, step, least + step, most, most - step, (least + most) / 2]
    value = next((each for each in tried if least <= each <= most and above < each < below), step)
    return int(value) if value == int(value) else value
