"""Spreadsheets: a table for each sheet."""

import io
import re
import zipfile
import zlib
from dataclasses import replace
from datetime import datetime, time, timedelta
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetVisibleEnum

from sayso_tools.builtin.data.display import SheetDisplay, displays_of
from sayso_tools.builtin.data.grids import find_table
from sayso_tools.builtin.data.headers import kind_of
from sayso_tools.builtin.data.numbers import Number, amount_of
from sayso_tools.builtin.data.stored import Clean
from sayso_tools.builtin.data.tables import as_dataset
from sayso_tools.builtin.data.texts import SUMMARY_BYTES
from sayso_tools.builtin.data.timespans import Timespan
from sayso_tools.contract import MAX_RESULT_BYTES, ToolError
from sayso_tools.host import Dataset
from sayso_tools.support.words import counted

_SHEETS = 50
_NO_VALUE = re.compile(rb' t="e"|</f>(<v ?/>|<v></v>|</c>)')
_NO_VALUE_NOTE = "Some cells of this workbook hold errors or formulas with no saved value: NULL."

_Range = tuple[tuple[int, int], tuple[int, int]]


def read_workbook(data: bytes, clean: Clean) -> list[Dataset]:
    try:
        notes, displays = _inspect(data) if data.startswith(b"PK") else ([], {})
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [(each, book.get_sheet_by_name(each.name)) for each in book.sheets_metadata]
    except PasswordError:
        raise ToolError("The file has a password. Send a copy without one.") from None
    except (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, RuntimeError):
        raise ToolError(
            "It is damaged, or in an old format such as .doc or .ppt. "
            "Save it again as xlsx, docx, pptx or PDF."
        ) from None
    sheets = [(about, sheet) for about, sheet in sheets if sheet.height]
    if len(sheets) > _SHEETS:
        raise ToolError(f"The workbook is over the limit of {_SHEETS} sheets.")
    datasets, room = [], MAX_RESULT_BYTES
    for about, sheet in sheets:
        rows = []
        display = displays.get(about.name, SheetDisplay())
        first = sheet.start[1] if sheet.start else 0
        for number, values in enumerate(sheet.iter_rows()):
            rows.append(row := [*map(_as_text, values)])
            for column, width in display.widths.get(number, {}).items():
                if 0 <= (at := column - first) < len(row) and _lacks_zeros(row[at], width):
                    row[at] = row[at].zfill(width)
            # One shared string can fill a million cells, so the file's size says little.
            if (room := room - len(row) - sum(map(len, row))) < 0:
                raise ToolError(f"It holds over the limit of {MAX_RESULT_BYTES // 10**6} MB.")
        merges = _fill_merged(rows, sheet.merged_cell_ranges or [], first)
        if table := find_table(rows):
            table.notes += merges + display.notes + notes
            if about.visible != SheetVisibleEnum.Visible:
                table.notes.append("This sheet is hidden.")
            dataset = as_dataset(table, clean, max(SUMMARY_BYTES * 3 // max(len(sheets), 3), 900))
            datasets.append(replace(dataset, suffix=clean(about.name)))
    if not datasets:
        raise ToolError("The workbook is empty.")
    return datasets if len(datasets) > 1 else [replace(datasets[0], suffix="")]


def _inspect(data: bytes) -> tuple[list[str], dict[str, SheetDisplay]]:
    """Notice empty formulas and what only the formats show."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        sheets = [name for name in archive.namelist() if name.startswith("xl/worksheets/")]
        lacks_values = any(_NO_VALUE.search(archive.read(name)) for name in sheets)
        return [_NO_VALUE_NOTE] if lacks_values else [], displays_of(archive)


def _fill_merged(rows: list[list[str]], ranges: list[_Range], first: int) -> list[str]:
    """A label that is merged over several rows belongs to each. An amount would count again."""
    labels = amounts = 0
    for (top, left), (bottom, _) in ranges:
        at = left - first
        if top >= len(rows) or not 0 <= at < len(rows[top]) or not (value := rows[top][at]):
            continue
        below = [row for row in rows[top + 1 : bottom + 1] if any(row) and not row[at]]
        if kind_of(value) != "year" and amount_of(value, "") is not None:
            amounts += bool(below)
            continue
        labels += len(below)
        for row in below:
            row[at] = value
    notes = {
        f"Filled {counted(labels, 'cell')} with the label that is merged over them.": labels,
        f"Kept {counted(amounts, 'merged number')} in the first row only, to count once.": amounts,
    }
    return [note for note, count in notes.items() if count]


def _lacks_zeros(cell: str, width: int) -> bool:
    return isinstance(cell, Number) and cell.isdigit() and len(cell) < width


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        # Spreadsheets keep 15 digits. Any more are the noise of binary fractions.
        return Number(int(value) if value % 1 == 0 and abs(value) < 1e18 else f"{value:.15g}")
    if isinstance(value, timedelta):
        return Timespan.of(value)
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)
