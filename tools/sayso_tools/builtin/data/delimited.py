"""CSV and its relatives, whatever separates their cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from sayso_tools.builtin.data.grids import find_table
from sayso_tools.builtin.data.headers import are_labels, years_in
from sayso_tools.builtin.data.stored import Clean
from sayso_tools.builtin.data.tables import MAX_COLUMNS, as_dataset
from sayso_tools.host import Dataset

_DELIMITERS = "\t;|,"  # A tie goes to the first, since the comma is also a decimal mark.
_DECLARED = re.compile(r'"?sep=(.)"?[\r\n]+')
_QUOTED = re.compile(r'^"[^"\n]*\d,\d', re.M)
_NAME = re.compile(r"([^\W\d][\w()/%.#$€£?-]*( [\w()/%.#$€£?-]+){0,4})?")


def read_delimited(text: str, clean: Clean, *, expected: bool) -> Dataset | None:
    """Unless a table is `expected`, the text must look very much like one."""
    if declared := _DECLARED.match(text):
        text, delimiter = text[declared.end() :], declared[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _fit(_sample(text, each)))
        sample = _sample(text, delimiter)
        if not expected and not _is_plainly_a_table(sample):
            return None
        if len(sample) > 1 and _is_one_column(sample, delimiter):
            delimiter = "\x1f"
    rows, notes = _parse(text, delimiter)
    width = max(map(len, rows), default=0)
    if width > MAX_COLUMNS or width * len(rows) > 20 * len(text):
        return None
    if (table := find_table(rows)) is None:
        return None
    del rows
    table.notes += notes
    # In a single column, only a separating comma would have called for quotes.
    table.is_comma_separated = delimiter == "," or (width == 1 and bool(_QUOTED.search(text)))
    return as_dataset(table, clean)


def _reader(text: str, delimiter: str, *, strict: bool = False) -> Iterator[list[str]]:
    # StringIO would take four bytes for each character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _parse(text: str, delimiter: str) -> tuple[list[list[str]], list[str]]:
    try:
        return [*_reader(text, delimiter, strict=True)], []
    except csv.Error:
        # A quote that is never closed would swallow the rows after it.
        lines = filter(None, re.split(r"[\r\n]+", text))
        rows = [
            next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in lines
        ]
        return rows, ["Its quotes do not pair up, so each line was read as one row."]


def _sample(text: str, delimiter: str) -> list[list[str]]:
    rows = (row for row in _reader(text[:500_000], delimiter) if "".join(row).strip())
    return [*islice(rows, 200)]


def _regular(sample: list[list[str]]) -> list[list[str]]:
    """The rows of the most common width, if there are several columns."""
    widths = Counter(len(row) for row in sample if len(row) > 1)
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return [row for row in sample if len(row) == width]


def _fit(sample: list[list[str]]) -> float:
    rows = _regular(sample)
    has_header = len(rows) > 1 and are_labels(rows[0])
    return len(rows) * (1.1 if has_header else 1)


def _is_one_column(sample: list[list[str]], delimiter: str) -> bool:
    """Under a header of one cell, "1,50" is a number."""
    if len(sample[0]) > 1:
        return False
    split = [delimiter.join(row) for row in sample if len(row) > 1]
    is_number = re.compile(r"-?[\d.]+(,\d+)+(\.\d+)?").fullmatch
    return len(split) <= len(sample) / 5 or all(map(is_number, split))


def _is_plainly_a_table(sample: list[list[str]]) -> bool:
    """Logs and prose have commas too, but no header."""
    rows = _regular(sample)
    if len(rows) < 3 or len(sample) - len(rows) > max(len(sample) / 20, min(len(rows) / 2, 3)):
        return False
    header = next((row for row in rows if all(row[1:])), rows[0])
    years = years_in(header)
    shapes = [[re.sub(r"\d+", "0", cell) for cell in row] for row in (header, rows[-1])]
    named = [at for at in range(len(header)) if at not in years]
    differs = all(shapes[0][at] != shapes[1][at] for at in named if header[at])
    return differs and all(header[1:]) and all(_NAME.fullmatch(header[at].strip()) for at in named)
