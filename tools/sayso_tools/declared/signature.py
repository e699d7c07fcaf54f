"""Declared parameters, as the signature that a tool written in Python would have."""

import inspect
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError
from pydantic_core import SchemaError

from sayso_tools.declared.config import Parameter
from sayso_tools.declared.templates import Template
from sayso_tools.python.parameters import Parameters

CALLBACK = "callback_url"
"""The placeholder for the address that ends a pending job."""

_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool}
_NAME = re.compile(r"[A-Za-z_]\w{0,63}", re.ASCII)
_LIMITS = {
    "pattern": ("string",),
    "min_length": ("string",),
    "max_length": ("string",),
    "minimum": ("integer", "number"),
    "maximum": ("integer", "number"),
}


class Mistake(Exception):
    """In one key of a tool's table. The problem repeats no value: it may be a secret."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")
        self.key, self.problem = key, problem


class Placeholders:
    """Checks each use of a parameter, and that none goes unused."""

    def __init__(self, declared: Mapping[str, Parameter], where: str = "parameters") -> None:
        self._declared, self._where = declared, where
        self._used: set[str] = set()

    def beside(self, names: Iterable[str], where: str = "parameters") -> "Placeholders":
        """For a place that takes other values too. A use there counts here."""
        wider = Placeholders({**self._declared, **dict.fromkeys(names, Parameter())}, where)
        wider._used = self._used
        return wider

    def is_declared(self, name: str) -> bool:
        return name in self._declared

    def is_used(self, name: str) -> bool:
        return name in self._used

    def check(
        self, key: str, templates: Iterable[Template], *, arrays: bool, optional: bool = True
    ) -> None:
        names = dict.fromkeys(name for template in templates for name in template.names)
        self._used.update(names)
        for name in names:
            if name not in self._declared:
                advice = f"Declare it under {self._where}, or write {{{{{name}}}}} for the text."
                if name == CALLBACK:
                    advice = "Only the request that starts a `pending` job can send it."
                raise Mistake(key, f"{{{name}}} is not a parameter. {advice}")
            if self._declared[name].array and not arrays:
                raise Mistake(key, f"{{{name}}} is an array, and only one value fits here.")
            if self._declared[name].may_be_absent and not optional:
                raise Mistake(key, f"{{{name}}} cannot be left out here. Give it a default.")
        if sum(self._declared[name].array for name in names) > 1:
            raise Mistake(key, "two arrays cannot share one place.")

    def check_all_used(self) -> None:
        if unused := self._declared.keys() - self._used:
            name = min(unused)
            raise Mistake(f"parameters.{name}", f"nothing uses it. Write {{{name}}} in its place.")


def parameters_of(declared: Mapping[str, Parameter]) -> Parameters:
    def function() -> None: ...

    each = [_parameter(name, parameter) for name, parameter in declared.items()]
    each.sort(key=lambda parameter: parameter.default is not parameter.empty)
    vars(function)["__signature__"] = inspect.Signature(each)
    return Parameters(function, {name: it.description for name, it in declared.items()})


def _parameter(name: str, declared: Parameter) -> inspect.Parameter:
    key = f"parameters.{name}"
    if not _NAME.fullmatch(name):
        raise Mistake(key, "name it with up to 64 letters, digits or '_', and no digit first.")
    hint = _item_type(key, declared)
    if declared.array:
        hint = list[hint]  # type: ignore[valid-type]
    default = None if declared.optional else inspect.Parameter.empty
    if declared.default is not None:
        default = _fitting(f"{key}.default", hint, declared.default)
    # Only a positional parameter may be named like a keyword, as `from` is.
    kind = inspect.Parameter.POSITIONAL_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=hint)


def _item_type(key: str, declared: Parameter) -> Any:
    for limit, types in _LIMITS.items():
        if getattr(declared, limit) is not None and declared.type not in types:
            raise Mistake(f"{key}.{limit}", f'it needs type = "{types[0]}".')
    for low, high in [("minimum", "maximum"), ("min_length", "max_length")]:
        bounds = getattr(declared, low), getattr(declared, high)
        if None not in bounds and bounds[0] > bounds[1]:
            raise Mistake(f"{key}.{low}", f"it is more than {high}, so no value would fit.")
    kind = _TYPES[declared.type]
    limits = Field(
        pattern=declared.pattern and f"^(?:{declared.pattern})$",
        min_length=declared.min_length,
        max_length=declared.max_length,
        ge=declared.minimum,
        le=declared.maximum,
        allow_inf_nan=False if kind is float else None,
    )
    hint: Any = Annotated[kind, limits]
    try:
        TypeAdapter(hint)
    except SchemaError:
        if declared.pattern:
            problem = "expected a regular expression, without look-around or back-references."
            raise Mistake(f"{key}.pattern", problem) from None
        raise Mistake(key, "its limits must be whole numbers.") from None
    if declared.enum is None:
        return hint
    return Literal[tuple(_fitting(f"{key}.enum", hint, choice) for choice in declared.enum)]


def _fitting(key: str, hint: Any, value: object) -> Any:
    try:
        return TypeAdapter(hint).validate_python(value, strict=True)
    except ValidationError:
        raise Mistake(key, "it does not fit the parameter's type and limits.") from None
