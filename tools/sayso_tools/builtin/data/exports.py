"""A table as a file for people: CSV that opens right in Excel, or a workbook with real types."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from sayso_tools.builtin.data.stored import Layout, rows_of
from sayso_tools.contract import MAX_FILE_BYTES, ToolError
from sayso_tools.host import Dataset
from sayso_tools.support.spreadsheets import as_cell

# Excel would drop a zero or a plus, round, or see a date. So few characters can spell no formula.
_CODE = re.compile(r"0\d+|\+\d[\d ]*|\d{16,}|\d+[eE]\d+|\d\d?[-/]\d\d?", re.A)
_NUMBER = re.compile(r"-?(?P<whole>0|[1-9]\d*)(\.(?P<fraction>\d+))?", re.A)
_MOMENT = re.compile(r"(19|[2-9]\d)\d\d-\d\d-\d\d([T ]\d\d:\d\d.*)?", re.A)
_DIGITS = 15  # All that a spreadsheet keeps.
_ROWS, _COLUMNS, _CHARACTERS = 1_048_576, 16_384, 32_767


def export(name: str, dataset: Dataset) -> tuple[str, str]:
    """A file name and the whole content."""
    layout = Layout.of(dataset)
    if layout.kind != "table":
        return f"{name}.{'json' if layout.kind == 'json' else 'txt'}", dataset.body.decode()
    return f"{name}.csv", for_excel(rows_of(dataset))


def rows_in(table: str, delimiter: str = ",") -> Iterator[list[str]]:
    try:
        yield from csv.reader(io.StringIO(table.lstrip("\ufeff"), newline=""), delimiter=delimiter)
    except csv.Error as error:
        raise ToolError(f"The content is not a valid table: {error}.") from None


def for_excel(rows: Iterable[list[str]], delimiter: str = ",") -> str:
    """Without the byte order mark, Excel would not read it as UTF-8."""
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows(
        [f'="{cell}"' if _CODE.fullmatch(cell) else as_cell(cell) for cell in row] for row in rows
    )
    return "\ufeff" + out.getvalue()


def workbook_of(table: Dataset | str) -> bytes:
    """In CSV, a cell's spelling gives its type. A stored table's text stays text."""
    if isinstance(table, str):
        return _workbook(rows_in(table), ())
    if (layout := Layout.of(table)).kind != "table":
        raise ToolError("Only a table can become xlsx. Post this result without a name.")
    return _workbook(rows_of(table), layout.types)


def _workbook(rows: Iterable[list[str]], types: Sequence[str]) -> bytes:
    from xlsxwriter import Workbook

    texts = {column for column, kind in enumerate(types) if kind in ("VARCHAR", "JSON")}
    with Workbook(out := io.BytesIO(), {"constant_memory": True}) as book:
        sheet, formats, widths = book.add_worksheet(), {}, dict[int, int]()
        for number, row in enumerate(rows):
            if number >= _ROWS or len(row) > _COLUMNS or any(len(c) > _CHARACTERS for c in row):
                raise ToolError(
                    f"xlsx holds at most {_ROWS:,} rows, {_COLUMNS:,} columns, and "
                    f"{_CHARACTERS:,} characters in a cell. Post it as CSV."
                )
            for column, cell in enumerate(row):
                value, shown = (cell, "@") if not number or column in texts else _typed(cell)
                if shown not in formats:
                    formats[shown] = book.add_format({"num_format": shown})
                if cell:  # `write` would take some texts for formulas or links.
                    write = sheet.write_string if isinstance(value, str) else sheet.write
                    write(number, column, value, formats[shown])
                    widths[column] = max(widths.get(column, 8), min(len(cell), 60))
        for column, width in widths.items():
            sheet.set_column(column, column, width + 2)
        sheet.freeze_panes(1, 0)
    if out.getbuffer().nbytes > MAX_FILE_BYTES:
        raise ToolError(f"The file would be over the limit of {MAX_FILE_BYTES // 10**6} MB.")
    return out.getvalue()


def _typed(cell: str) -> tuple[Any, str]:
    """A value, and the format that shows it as it was written."""
    if number := _NUMBER.fullmatch(cell):
        fraction = number["fraction"] or ""
        if len(number["whole"]) <= _DIGITS:
            return float(cell), f"0.{'0' * min(len(fraction), _DIGITS)}".rstrip(".")
    elif cell in ("true", "false"):
        return cell == "true", "General"
    elif _MOMENT.fullmatch(cell):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(cell)
            if moment.tzinfo:  # A cell has no zone.
                return moment.astimezone(UTC).replace(tzinfo=None), 'yyyy-mm-dd hh:mm:ss "UTC"'
            return moment, "yyyy-mm-dd hh:mm:ss" if ":" in cell else "yyyy-mm-dd"
    return cell, "@"
