"""Made-up arguments that fit a tool's schema, to try expressions on."""

from collections.abc import Collection, Iterator
from copy import deepcopy
from typing import Any

from sayso_tools.contract import Arguments, Schema, Tool

ANYTHING = "*"
"""A key of an object that stands for a value which the schema leaves open."""

Keys = tuple[str | int, ...]

_DEEPEST = 6
_SCALARS = {"string": "text", "integer": 1, "number": 1.5, "boolean": True, "null": None}


class SampleCall:
    """Only the values that are named among `words` are filled in."""

    def __init__(self, tool: Tool, words: Collection[str], *, is_served: bool) -> None:
        self._tool, self._words, self._is_served = tool, words, is_served
        self._nullable: list[Keys] = []
        self._optional: list[Keys] = []
        self.arguments: Arguments = tool.for_rules(self._object(tool.schema, ()))

    def with_gaps(self) -> Iterator[tuple[Keys, str, Arguments]]:
        """The same with one value "null" or "left out", for each that can be."""
        for how, paths in [("null", self._nullable), ("left out", self._optional)]:
            for *parents, last in paths:
                arguments: Any = deepcopy(self.arguments)
                holder = arguments
                for key in parents:
                    holder = holder[key]
                if how == "null":
                    holder[last] = None
                else:
                    del holder[last]
                yield (*parents, last), how, arguments

    def _object(self, schema: Schema, path: Keys) -> Arguments:
        properties = schema.get("properties", {})
        is_open = schema.get("additionalProperties", bool(path and not properties)) is not False
        sample: Arguments = {ANYTHING: True} if is_open or "patternProperties" in schema else {}
        for name, each in properties.items():
            if name not in self._words:
                sample[name] = None
                continue
            sample[name] = self._value(each, (*path, name))
            # Sayso's own tools fill in every default. Of a server's, rules see the stated ones.
            is_filled = not self._is_served or (not path and each.get("default") is not None)
            if not (is_filled or name in schema.get("required", ())):
                self._optional.append((*path, name))
        return sample

    def _value(self, schema: object, path: Keys) -> Any:
        options = [*self._options(schema, _DEEPEST)]
        if any(option.get("type") == "null" for option in options):
            self._nullable.append(path)
            options = [option for option in options if option.get("type") != "null"]
        types = {option.get("type") for option in options}
        if types == {"number", "string"} and not self._is_served:
            return "1.5"  # As a Decimal is stored.
        if types == {"number", "integer"}:
            return 1.5
        if len(types) != 1 or len(path) > _DEEPEST:
            return {ANYTHING: True}
        match options:
            case [{"enum": [first, *_]} | {"const": first}, *_] if first is not None:
                return first
            case [{"type": "object"} as only]:
                return self._object(only, path)
            case [{"type": "array"} as only] if "prefixItems" not in only:
                return [self._value(only.get("items"), (*path, 0))]
        return _SCALARS.get(str(types.pop()), {ANYTHING: True})

    def _options(self, schema: object, depth: int) -> Iterator[Schema]:
        """The schemas that a value may fit, each with one type or none."""
        match schema if depth else None:
            case {"$ref": str(reference)}:
                target: Any = self._tool.schema
                for key in reference.split("/")[1:]:
                    target = target.get(key) if isinstance(target, dict) else None
                yield from self._options(target, depth - 1)
            case {"anyOf": [*some]} | {"oneOf": [*some]} | {"allOf": [_] as some}:
                for each in some:
                    yield from self._options(each, depth - 1)
            case dict({"type": [*types]}) as whole:
                yield from (whole | {"type": each} for each in types)
            case dict() as whole:
                yield whole
            case _:
                yield {}
