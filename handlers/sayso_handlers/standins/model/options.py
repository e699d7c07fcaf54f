"""Rules for everything in a request but its messages: limits, thinking, tools and schemas."""

import re
from collections.abc import Iterator

from sayso_handlers.standins.values import Json

from .catalog import ModelLimits, forces_tool
from .wire import Rejection

BINDING_BETA = "thinking-binding-controls-2026-08-01"
PROPERTY_KEY = r"^[a-zA-Z0-9_.-]{1,64}$"
COMBINATORS = ("oneOf", "anyOf", "allOf")
BOUNDS = {
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "maxItems",
}
MAX_STRICT_TOOLS = 20
MAX_OPTIONAL_PARAMETERS = 24
MAX_UNION_PARAMETERS = 16


def check_options(body: Json, model: ModelLimits, betas: str) -> None:
    if body["max_tokens"] > model.max_tokens:
        raise Rejection(f"max_tokens: {body['max_tokens']} > {model.max_tokens}, this model's cap")
    _check_thinking(body, model, betas)
    _check_tool_choice(body, model)
    _check_tools(body.get("tools", []))
    _check_strict_schemas(body)


def _check_thinking(body: Json, model: ModelLimits, betas: str) -> None:
    config, type = body.get("thinking", {}), model.thinking_type(body)
    if type not in model.thinking_types:
        raise Rejection(f"thinking.type: {type!r} is not supported for this model")
    if ("budget_tokens" in config) != (type == "enabled"):
        raise Rejection("thinking.budget_tokens: goes with type 'enabled', and only with it")
    if config.get("budget_tokens", 0) >= body["max_tokens"]:
        raise Rejection("thinking.budget_tokens: must be less than max_tokens")
    if "block_binding" in config and BINDING_BETA not in betas:
        raise Rejection(f"thinking.block_binding: needs the beta {BINDING_BETA}")


def _check_tool_choice(body: Json, model: ModelLimits) -> None:
    if not forces_tool(body):
        return
    if not model.allows_forced_tool or model.thinking_type(body) == "enabled":
        raise Rejection("tool_choice: forcing a tool is not supported with this model's thinking")
    choice, names = body["tool_choice"], [tool["name"] for tool in body.get("tools", [])]
    if not names or (choice["type"] == "tool" and choice.get("name") not in names):
        raise Rejection("tool_choice: the forced tool is not among the tools")


def _check_tools(tools: list[Json]) -> None:
    if len({tool["name"] for tool in tools}) < len(tools):
        raise Rejection("tools: names must be unique")
    for index, tool in enumerate(tools):
        if (schema := tool.get("input_schema")) is None:
            _check_server_tool(f"tools.{index}", tool)
            continue
        path = f"tools.{index}.custom.input_schema"
        if any(key in schema for key in COMBINATORS):
            raise Rejection(f"{path}: no oneOf, anyOf or allOf at the top level")
        if schema.get("type") != "object":
            raise Rejection(f"{path}.type: must be 'object' at the top level")
        if not all(re.fullmatch(PROPERTY_KEY, key) for key, _, _ in _parameters(schema)):
            raise Rejection(f"{path}.properties: Property keys must match '{PROPERTY_KEY}'")


def _check_server_tool(path: str, tool: Json) -> None:
    if tool["name"] != (name := tool["type"].rpartition("_")[0]):
        raise Rejection(f"{path}.name: must be {name!r}")
    if "allowed_domains" in tool and "blocked_domains" in tool:
        raise Rejection(f"{path}: give allowed_domains or blocked_domains, and not both")


def _check_strict_schemas(body: Json) -> None:
    schemas = [tool["input_schema"] for tool in body.get("tools", []) if tool.get("strict")]
    if len(schemas) > MAX_STRICT_TOOLS:
        raise Rejection(f"tools: at most {MAX_STRICT_TOOLS} may be strict")
    if output_format := body.get("output_config", {}).get("format"):
        schemas.append(output_format["schema"])
    for schema in schemas:
        _check_no_recursion(schema, schema)
        for part in _subschemas(schema):
            if part.get("type") == "object" and part.get("additionalProperties") is not False:
                raise Rejection("In a strict schema, objects need additionalProperties: false")
            if bounds := sorted(BOUNDS & part.keys()):
                raise Rejection(f"In a strict schema, {', '.join(bounds)} is not supported")
    parameters = [parameter for schema in schemas for parameter in _parameters(schema)]
    if sum(not required for _, _, required in parameters) > MAX_OPTIONAL_PARAMETERS:
        raise Rejection(f"Strict schemas allow {MAX_OPTIONAL_PARAMETERS} optional parameters")
    unions = [p for _, p, _ in parameters if "anyOf" in p or isinstance(p.get("type"), list)]
    if len(unions) > MAX_UNION_PARAMETERS:
        raise Rejection(f"Strict schemas allow {MAX_UNION_PARAMETERS} union parameters")


def _check_no_recursion(schema: Json, root: Json, followed: tuple[str, ...] = ()) -> None:
    for reference in (part["$ref"] for part in _subschemas(schema) if "$ref" in part):
        if reference in followed:
            raise Rejection(f"In a strict schema, the recursive {reference} is not supported")
        target = root
        for key in reference.split("/")[1:]:
            target = target.get(key, {})
        _check_no_recursion(target, root, (*followed, reference))


def _parameters(schema: Json) -> Iterator[tuple[str, Json, bool]]:
    """The name and schema of each property at any depth, and whether it is required."""
    for part in _subschemas(schema):
        for name, value in part.get("properties", {}).items():
            yield name, value if isinstance(value, dict) else {}, name in part.get("required", [])


def _subschemas(schema: object) -> Iterator[Json]:
    if not isinstance(schema, dict):
        return
    yield schema
    children = [schema.get("items"), schema.get("additionalProperties")]
    for key in ("properties", "$defs", "definitions"):
        if not isinstance(named := schema.get(key, {}), dict):
            raise Rejection(f"The JSON schema is invalid: {key} must be an object")
        children += named.values()
    for key in (*COMBINATORS, "prefixItems"):
        children += schema.get(key) or []
    for child in children:
        yield from _subschemas(child)
