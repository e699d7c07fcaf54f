"""Give a column a type only if every value in it bears that out."""

import re
from dataclasses import dataclass, field

from sayso_tools.builtin.data.column_types import Reading, Unclear
from sayso_tools.builtin.data.dates import read_dates
from sayso_tools.builtin.data.numbers import BY_CUSTOM, Number, mark_of, read_numbers
from sayso_tools.builtin.data.timespans import read_timespans

MISSING = {"NULL", "null", "None", "N/A", "n/a", "NA", "#N/A", "NaN", "nan", "-", "\u2013", "\\N"}
MISSING |= {"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"}
_VERSION = re.compile(r"(^|[\W_])(version|release)$", re.I)  # 3.10 is not 3.1.


@dataclass
class Column:
    name: str
    cells: list[str]
    type: str = "VARCHAR"
    notes: list[str] = field(default_factory=list)


def read_columns(
    names: list[str], cells: list[list[str]], is_comma_separated: bool
) -> list[Column]:
    # One file has one way to write numbers, so a column that is clear speaks for the others.
    marks = {
        mark_of(_values(_written(column[:1000])))
        for name, column in zip(names, cells, strict=True)
        if not _VERSION.search(name)
    } - {""}
    if not marks and is_comma_separated:
        marks = {BY_CUSTOM}
    mark = marks.pop() if len(marks) == 1 else ""
    return [_read(name, column, mark) for name, column in zip(names, cells, strict=True)]


def _written(cells: list[str]) -> list[str]:
    """A native number says nothing of how the file's author writes one."""
    return [cell for cell in cells if not isinstance(cell, Number)]


def _values(cells: list[str]) -> set[str]:
    return {cell.strip() for cell in cells} - MISSING - {""}


def _read(name: str, cells: list[str], mark: str) -> Column:
    values = _values(cells)
    written = _values(_written(cells))
    if written and _VERSION.search(name):
        return Column(name, cells)
    if not any("." in value or "," in value for value in written):
        mark = Number.MARK
    try:
        reading = values and (
            _read_flags(values)
            or read_timespans(name, values, cells)
            or read_numbers(values, mark)
            or read_dates(values)
        )
    except Unclear as why:
        return Column(name, cells, notes=[f"kept as text, since {why}"])
    if not reading:
        return Column(name, cells)
    notes = [*reading.notes]
    if missing := MISSING.intersection(map(str.strip, cells)):
        notes.append(f"{' and '.join(sorted(missing))} read as NULL")
    spellings = reading.spellings | dict.fromkeys(missing, "")
    cells = [spellings.get(cell, cell) for cell in map(str.strip, cells)]
    return Column(name, cells, reading.type, notes)


def _read_flags(values: set[str]) -> Reading | None:
    if all(value.lower() in ("true", "false") for value in values):
        return Reading("BOOLEAN", {value: value.lower() for value in values})
    return None
