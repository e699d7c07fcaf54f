"""JSON and JSON Lines: a table if there are rows, and otherwise a document."""

import json
import re
from json.encoder import encode_basestring
from typing import Any, TypeGuard

from sayso_tools.builtin.data.numbers import Number
from sayso_tools.builtin.data.stored import Clean, Layout
from sayso_tools.builtin.data.tables import MAX_COLUMNS, DataTable, as_dataset
from sayso_tools.builtin.data.texts import clip, listed, size_of
from sayso_tools.host import Dataset
from sayso_tools.support.encodings import mark_damage
from sayso_tools.support.words import counted

# Numbers keep their digits, which a float would not.
_DECODER = json.JSONDecoder(parse_float=Number, parse_int=Number, strict=False)
_SPACE = re.compile(r"\s*")
_START = re.compile(r"\s*[\[{]")


def read_json(text: str, clean: Clean) -> Dataset | None:
    if not _START.match(text):
        return None

    def clean_unescaped(text: str) -> str:
        return clean(mark_damage(text))  # An escape can spell half a character.

    try:
        value = _parse(text)
        table = _as_table(value)
        if table is None:
            return _as_document(value, clean_unescaped)
    except (ValueError, RecursionError):
        return None
    del value
    return as_dataset(table, clean_unescaped)


def _parse(text: str) -> Any:
    """Several values in a row, as in JSON Lines, make a list."""
    values, at = [], 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        value, at = _DECODER.raw_decode(text, space.end())
        values.append(value)
    return values if len(values) > 1 else values[0]


def _are_rows(value: Any) -> TypeGuard[list[dict[str, Any]]]:
    return isinstance(value, list) and any(value) and all(isinstance(row, dict) for row in value)


def _as_table(value: Any) -> DataTable | None:
    around = ""
    if isinstance(value, dict):
        keys = [key for key in value if _are_rows(value[key])]
        if not keys:
            return None
        key = max(keys, key=lambda key: len(value[key]))
        around = _dump(value | {key: "(the rows)"})
        if len(around) > len(_dump(value[key][:1000])) / 2:  # The rows are not the main thing.
            return None
        value = value[key]
    if not _are_rows(value):
        return None
    names = [*dict.fromkeys(key for row in value for key in row)]
    # When keys are really data, a table would be nearly all holes.
    if len(names) > MAX_COLUMNS or len(names) * len(value) > 50 * sum(map(len, value)):
        return None
    columns = [[_as_cell(row.get(name)) for row in value] for name in names]
    nested = {
        index
        for index, name in enumerate(names)
        if {type(row.get(name)) for row in value} - {type(None)} in ({dict}, {list}, {dict, list})
    }
    return DataTable(names, columns, around=around, nested=nested)


def _as_cell(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else _dump(value)


def _dump(value: Any, margin: str = "") -> str:
    """On one line, unless `margin` is a line break. `json.dumps` would quote a Number."""
    if isinstance(value, str):
        return value if isinstance(value, Number) else encode_basestring(value)
    if not value or not isinstance(value, dict | list):
        return json.dumps(value)
    inner = margin and margin + " "
    if isinstance(value, list):
        return f"[{inner}{f',{inner}'.join(_dump(each, inner) for each in value)}{margin}]"
    pairs = (f"{encode_basestring(key)}:{_dump(each, inner)}" for key, each in value.items())
    return f"{{{inner}{f',{inner}'.join(pairs)}{margin}}}"


def _as_document(value: Any, clean: Clean) -> Dataset:
    text = clean(_dump(value, "\n"))
    body = text.encode()
    lines = [f"JSON {_shape(value)}, {size_of(body)}. In SQL it is one row, with the column json."]
    if isinstance(value, dict):
        keys = [f"{clip(clean(key), 60)} ({_shape(value[key])})" for key in [*value][:80]]
        lines.append(f"Keys: {listed(keys + [''] * (len(value) - len(keys)), 700)}")
    start = clip(re.sub(r"\n *", "", text[:5000]) + ("…" if len(text) > 5000 else ""), 1000)
    return Dataset(body, Layout("json").dump(), "\n".join([*lines, start]))


def _shape(value: Any) -> str:
    if isinstance(value, dict):
        return f"object of {counted(len(value), 'key')}"
    if isinstance(value, list):
        return f"array of {counted(len(value), 'item')}"
    if isinstance(value, str):
        return "number" if isinstance(value, Number) else "string"
    return json.dumps(value)
