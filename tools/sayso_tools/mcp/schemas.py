"""A server's schema twice over: as it checks arguments, and as the model API accepts it."""

from collections.abc import Iterator
from copy import deepcopy
from fractions import Fraction
from functools import cache
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError
from jsonschema.protocols import Validator
from jsonschema.validators import extend, validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from sayso_tools.contract import ArgumentProblem, Arguments, Schema, ToolError
from sayso_tools.mcp.names import property_name

_COMBINATORS = ("allOf", "anyOf", "oneOf")
_BY_NAME = ("properties", "patternProperties", "dependentSchemas", "dependencies")
_DEFINITIONS = ("$defs", "definitions")
_NESTED = (
    *_COMBINATORS,
    *("not", "if", "then", "else", "items", "prefixItems", "additionalItems", "contains"),
    *("additionalProperties", "propertyNames", "unevaluatedItems", "unevaluatedProperties"),
)
_IDENTIFIERS = ("$schema", "$id", "$dynamicRef", "$recursiveRef")
_NOWHERE: Registry[Any] = Registry()
"""The default registry would fetch a remote `$ref`."""


class ServerParameters:
    def __init__(self, offered: Schema) -> None:
        self._checker = checker_for(offered)
        self._real_names: dict[str, str] = {}
        self.schema = _repaired(offered, Draft202012Validator)
        _flatten(self.schema)
        for part in _parts(self.schema):
            self._rename(part)
        _drop_dead_references(self.schema)

    def _rename(self, part: Schema) -> None:
        if names := part.get("properties"):
            self._real_names |= {property_name(name): name for name in names}
            part["properties"] = {property_name(name): each for name, each in names.items()}
        if isinstance(required := part.get("required"), list):
            self._real_names |= {property_name(name): name for name in required}
            part["required"] = list(map(property_name, required))

    def restore(self, value: Any) -> Any:
        """The model's arguments, under the names that the server knows."""
        if isinstance(value, dict):
            return {self._real_names.get(key, key): self.restore(v) for key, v in value.items()}
        return list(map(self.restore, value)) if isinstance(value, list) else value

    def problems(self, arguments: Arguments) -> list[ArgumentProblem]:
        # A rule that looks for the name in our schema would miss the server's own.
        for ours, real in self._real_names.items():
            if real != ours and real in arguments:
                return [ArgumentProblem((real,), f"call it {ours}")]
        try:
            errors = islice(self._checker.iter_errors(self.restore(arguments)), 10)
            return [ArgumentProblem(tuple(map(str, e.absolute_path)), e.message) for e in errors]
        except Exception:  # Such as from a `$ref` that leads in a circle, or to no schema.
            raise ToolError("The server's schema for this tool cannot be checked.") from None

    def accepts(self, arguments: Arguments) -> bool:
        try:
            return not self.problems(arguments)
        except ToolError:
            return False


def checker_for(schema: Schema, formats: FormatChecker | None = None) -> Validator:
    dialect = {"$schema": str(schema.get("$schema"))}
    kind = validator_for(dialect, default=Draft202012Validator)
    return _exact(kind)(_repaired(schema, kind), registry=_NOWHERE, format_checker=formats)


@cache
def _exact(kind: type[Validator]) -> type[Validator]:
    keywords = kind.VALIDATORS.keys() & {"multipleOf", "divisibleBy"}
    checks = dict.fromkeys(keywords, _multiple_of)
    exact: type[Validator] = extend(kind, checks)  # type: ignore[no-untyped-call]
    return exact


def _multiple_of(checker: Validator, step: float, value: Any, _: Schema) -> Iterator[Exception]:
    """By the numbers as they are written. In binary, 19.99 is no multiple of 0.01."""
    if checker.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value!r} is not a multiple of {step}")


def _repaired(offered: Schema, kind: type[Validator]) -> Schema:
    """Without the keywords that are not valid in this dialect. The server still checks those."""
    schema = deepcopy(offered)
    for part in _parts(schema):
        for key in _IDENTIFIERS:
            part.pop(key, None)
    rules = kind(kind.META_SCHEMA, registry=_NOWHERE, format_checker=FormatChecker(["regex"]))
    while error := next(iter(rules.iter_errors(schema)), None):
        path = list(error.absolute_path)
        if not path:
            return {"type": "object"}
        holder: Any = schema
        for step in path[:-1]:
            holder = holder[step]
        del holder[path[-1]]
    _drop_dead_references(schema)
    return schema


def _parts(schema: Any) -> Iterator[Schema]:
    """It and every schema in it, but no look-alike such as a default or a map of properties."""
    if isinstance(schema, list):
        for each in schema:
            yield from _parts(each)
    elif isinstance(schema, dict):
        yield schema
        for key, value in schema.items():
            if key in _NESTED:
                yield from _parts(value)
            elif key in (*_BY_NAME, *_DEFINITIONS) and isinstance(value, dict):
                yield from _parts(list(value.values()))


def _target(root: Schema, reference: object) -> Any:
    """None unless it is in this same schema."""
    if not (isinstance(reference, str) and reference.startswith("#")):
        return None
    try:
        return (
            _NOWHERE.resolver_with_root(DRAFT202012.create_resource(root))
            .lookup(reference)
            .contents
        )
    except (Unresolvable, ValueError, TypeError, AttributeError):
        return None


def _drop_dead_references(schema: Schema) -> None:
    for part in _parts(schema):
        if "$ref" in part and not isinstance(_target(schema, part["$ref"]), dict | bool):
            del part["$ref"]


def _flatten(root: Schema) -> None:
    """The API wants a plain object at the top. Arguments must still fit the choice that it was."""
    choices: dict[str, list[Any]] = {}
    required: list[str] = []
    pending, seen = [(root, True)], set()
    for part, is_binding in pending:
        if not isinstance(part, dict) or id(part) in seen:
            continue
        seen.add(id(part))
        for name, each in part.get("properties", {}).items():
            each = deepcopy(each) if isinstance(each, dict) else {}
            if each not in choices.setdefault(name, []):
                choices[name].append(each)
        required += part.get("required", []) if is_binding else []
        pending.append((_target(root, part.get("$ref")), is_binding))
        for key in _COMBINATORS:
            pending += [(each, is_binding and key == "allOf") for each in part.get(key, [])]
    for key in (*_COMBINATORS, "$ref", "not", "enum", "const"):
        root.pop(key, None)
    root["type"] = "object"
    root["properties"] = {
        name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in choices.items()
    }
    if required:
        root["required"] = list(dict.fromkeys(required))
