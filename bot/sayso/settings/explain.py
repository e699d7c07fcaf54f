"""Say what pydantic found in the config in the terms of the person who wrote it."""

from collections.abc import Mapping, Sequence
from types import UnionType
from typing import Any, get_args, get_origin

from pydantic import ValidationError

from sayso.settings.errors import did_you_mean, key_path
from sayso.settings.schema import ChannelTable, ConfigFile
from sayso_tools.support.config import Table

_EXPECTED = {
    "bool": "expected true or false",
    "dict": "expected a table of names and values",
    "int": "expected a whole number",
    "missing": "this is missing",
    "model": "expected a table, under a [header] of its own",
    "string": "expected some text, in quotes",
    "tuple": 'expected a list, such as ["a", "b"]',
}


def explain(error: ValidationError, root: type[Table] = ConfigFile) -> str:
    """One mistake in a file of that shape, as "key: what is wrong and what to do"."""
    # A misspelt key also leaves one missing, and is the better thing to report.
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    location, kind = problem["loc"], problem["type"]
    if kind == "extra_forbidden":
        advice = f"unknown key. {_advice_on_unknown(root, location)}"
    else:
        advice = _EXPECTED.get(kind.partition("_")[0], problem["msg"])
        advice = advice.removeprefix("Value error, ").replace("Input should", "must").strip()
    return f"{key_path(*location)}: {advice}{'' if advice.endswith(('.', '?')) else '.'}"


def _advice_on_unknown(root: type[Table], location: Sequence[str | int]) -> str:
    if root is ConfigFile and (home := _proper_place(location)):
        return f"It belongs {home}."
    valid = _keys_of(_table_at(root, location[:-1]))
    return did_you_mean(str(location[-1]), valid, f"The keys here are {', '.join(valid)}.")


def _proper_place(location: Sequence[str | int]) -> str | None:
    """For a key of the config that stands under the wrong header."""
    key = location[-1]
    is_nested = len(location) > (3 if location[0] == "channels" else 2)
    if is_nested or location[0] in ("ceiling", "mcp", "connections"):
        return None
    for name, field in ConfigFile.model_fields.items():
        if key in _keys_of(field.annotation):
            return f"under [{name}]"
    if key in ChannelTable.model_fields:
        return "under one of [channels]"
    if key in ConfigFile.model_fields:
        return "at the top of the file, above the first [header]"
    return None


def _table_at(table: Any, location: Sequence[str | int]) -> Any:
    for part in location:
        if get_origin(table) is Mapping:
            table = get_args(table)[1]
        elif isinstance(part, int):
            table = get_args(table)[0]
        else:
            table = table.model_fields[part].annotation
        if get_origin(table) is UnionType:  # One that may be left out.
            table = get_args(table)[0]
    return table


def _keys_of(table: Any) -> list[str]:
    is_table = get_origin(table) is None and isinstance(table, type) and issubclass(table, Table)
    return list(table.model_fields) if is_table else []
