"""A function's parameters as a JSON schema, and JSON arguments as a call of that function."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from types import SimpleNamespace, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from sayso_tools.contract import (
    ArgumentProblem,
    Arguments,
    InvalidArguments,
    ToolContext,
    ToolError,
)

_PROPERTY_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_PROBLEMS_SHOWN = 5
_TIMES: dict[str, Callable[[str], date]] = {
    "date-time": datetime.fromisoformat,
    "date": date.fromisoformat,
}
_CONFIG = ConfigDict(extra="forbid", validate_default=True, allow_inf_nan=False)


class Parameters:
    """Raises ValueError for a signature that a model could not call."""

    def __init__(self, function: Callable[..., Any], descriptions: Mapping[str, str]) -> None:
        self.function = function
        self._signature = inspect.signature(function)
        self._context_names: list[str] = []
        fields: dict[str, Any] = {}
        self._hints: dict[str, Any] = {}
        for name, parameter in self._signature.parameters.items():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                raise ValueError("*args and **kwargs have no schema; name each parameter")
            hint = _type_of(parameter, function)
            if _is_context(hint):
                self._context_names.append(name)
            elif name == "ctx" and parameter.annotation is parameter.empty:
                raise ValueError("annotate ctx as ToolContext")
            else:
                self._hints[name] = hint
                fields[_field_name(name)] = _field(parameter, hint, descriptions.get(name))
        try:
            self._model: type[BaseModel] = create_model("Arguments", __config__=_CONFIG, **fields)
            self.schema = self._model.model_json_schema(schema_generator=_ToolSchema)
        except (TypeError, RuntimeError) as error:
            reason = re.split(r"\. |\n", str(error))[0]
            raise ValueError(f"a parameter's type cannot come from JSON ({reason})") from error
        if '"writeOnly": true' in json.dumps(self.schema):
            raise ValueError("arguments are stored and shown, so none can have a Secret type")

    def validate(self, arguments: Arguments) -> Arguments:
        return self._parse(arguments)[1]

    def with_decimals(self, arguments: Arguments) -> Arguments:
        """By the schema, since the tool's own validators may be slow."""
        converted: Arguments = _with_decimals(
            arguments, [self.schema], self.schema.get("$defs", {})
        )
        return converted

    def bind(self, arguments: Arguments, context: ToolContext) -> inspect.BoundArguments:
        """Turn validated JSON into Python values, provided that it still means the same."""
        values, again = self._parse(arguments)
        if again != arguments:
            raise ToolError(
                "Not run: validating the arguments a second time changed them, so they are not "
                "the ones that were checked. The tool's validators must give a stable result."
            )
        bound = self._signature.bind_partial()
        for name in self._signature.parameters:
            is_context = name in self._context_names
            bound.arguments[name] = context if is_context else getattr(values, _field_name(name))
        return bound

    def recall(self, arguments: Arguments, context: ToolContext) -> dict[str, Any]:
        """The values of a call that has run. One that would be refused by now is still given, since
        a time that had to be in the future is past when its undo is due."""
        values: dict[str, Any] = dict.fromkeys(self._context_names, context)
        for name, value in self.with_decimals(arguments).items():
            try:
                adapter = TypeAdapter(self._hints[name])
                values[name] = adapter.validate_json(json.dumps(arguments[name]))
            except Exception:  # Validators are the tool author's code.
                schema = self.schema["properties"].get(name, {})
                formats = [each.get("format") for each in schema.get("anyOf", [schema])]
                read = next(filter(None, map(_TIMES.get, formats)), None)
                values[name] = read(value) if read and isinstance(value, str) else value
        return values

    def _parse(self, arguments: Arguments) -> tuple[BaseModel, Arguments]:
        if not isinstance(arguments, dict):
            raise ToolError("The arguments must be a JSON object.")
        known = self.schema["properties"]
        if unknown := [name for name in arguments if name not in known]:
            names = ", ".join(f"{name!s:.64}" for name in unknown[:_PROBLEMS_SHOWN])
            raise ToolError(f"Unknown argument: {names}. It takes: {', '.join(known) or 'none'}.")
        try:
            values = self._model.model_validate_json(json.dumps(arguments, allow_nan=False))
            return values, _as_json(values)
        except ValidationError as error:
            raise InvalidArguments(_problems_in(error)) from None
        except (Exception, SystemExit) as error:  # Validators are the tool author's code.
            problem = ArgumentProblem((), f"{type(error).__name__}: {error}")
            raise InvalidArguments([problem]) from error


class _ToolSchema(GenerateJsonSchema):
    """Leaves out titles that only repeat a name, and refuses names that the model API would."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def generate(self, schema: core_schema.CoreSchema, mode: Any = "validation") -> JsonSchemaValue:
        generated = super().generate(schema, mode)
        for definition in (generated, *generated.get("$defs", {}).values()):
            definition.pop("title", None)
            for name in definition.get("properties", ()):
                if not _PROPERTY_NAME.fullmatch(name):
                    raise ValueError(
                        f"the model API would reject the argument name {name!r}; "
                        "use up to 64 ASCII letters, digits, '_', '.' or '-'"
                    )
        return generated


def _field_name(parameter: str) -> str:
    """The prefix keeps names such as `json`, `copy` and `_id` clear of pydantic's own."""
    return f"argument_{parameter}"


def _field(parameter: inspect.Parameter, hint: Any, description: str | None) -> tuple[Any, Any]:
    if parameter.default is None:
        hint = hint | None  # `name: str = None` is common, and its default has to validate.
    hint = Annotated[hint, Field(alias=parameter.name)]
    if description:
        hint = Annotated[hint, Field(description=description)]
    return hint, ... if parameter.default is parameter.empty else parameter.default


def _type_of(parameter: inspect.Parameter, function: Callable[..., Any]) -> Any:
    """Resolve one annotation, so that a return type imported only for checkers does no harm."""
    if parameter.annotation is parameter.empty:
        return Any
    holder = SimpleNamespace(__annotations__={"hint": parameter.annotation})
    names = {"ToolContext": ToolContext, **getattr(inspect.unwrap(function), "__globals__", {})}
    try:
        return get_type_hints(holder, names, include_extras=True)["hint"]
    except NameError as error:
        raise ValueError(
            f"the type of {parameter.name} is unknown ({error}); define or import it above the tool"
        ) from None


def _is_context(hint: Any) -> bool:
    if get_origin(hint) in (Union, UnionType, Annotated):
        return any(_is_context(member) for member in get_args(hint))
    return get_origin(hint) is None and isinstance(hint, type) and issubclass(hint, ToolContext)


def _as_json(values: BaseModel) -> Arguments:
    dumped = values.model_dump(mode="json", by_alias=True, round_trip=True)
    native = values.model_dump(by_alias=True, round_trip=True)
    stored: Arguments = json.loads(json.dumps(_sort_sets(dumped, native), allow_nan=False))
    return stored


def _sort_sets(dumped: Any, native: Any) -> Any:
    """A set's order differs between processes, and a call may run after a restart."""
    if isinstance(dumped, list) and isinstance(native, set | frozenset):
        return sorted(dumped, key=json.dumps)
    if isinstance(dumped, list) and isinstance(native, list | tuple) and len(dumped) == len(native):
        return list(map(_sort_sets, dumped, native))
    if isinstance(dumped, dict) and isinstance(native, dict) and len(dumped) == len(native):
        return dict(zip(dumped, map(_sort_sets, dumped.values(), native.values()), strict=True))
    return dumped


def _problems_in(error: ValidationError) -> list[ArgumentProblem]:
    problems = [
        ArgumentProblem(tuple(map(str, problem["loc"])) or ("arguments",), problem["msg"][:300])
        for problem in error.errors()[:_PROBLEMS_SHOWN]
    ]
    if (more := error.error_count() - _PROBLEMS_SHOWN) > 0:
        problems.append(ArgumentProblem((), f"and {more} more"))
    return problems


def _with_decimals(value: Any, schemas: list[Any], named: Mapping[str, Any]) -> Any:
    """`schemas` are all that the value may fit. A Decimal's takes a number or a string."""
    options = [each for each in schemas if isinstance(each, dict)]
    for each in options:  # It grows as it is read.
        inner = [named[each["$ref"].rpartition("/")[2]]] if "$ref" in each else []
        options += [
            o for o in (*inner, *each.get("anyOf", ()), *each.get("oneOf", ())) if o not in options
        ]
    if isinstance(value, dict):
        return {
            key: _with_decimals(
                item,
                [o.get("properties", {}).get(key, o.get("additionalProperties")) for o in options],
                named,
            )
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_with_decimals(item, [o.get("items") for o in options], named) for item in value]
    if isinstance(value, str) and {"number", "string"} <= {str(o.get("type")) for o in options}:
        with suppress(InvalidOperation):
            return Decimal(value)
    return value
