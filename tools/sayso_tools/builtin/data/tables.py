"""Turn columns of text into a stored table: redacted, named, typed and summarised."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain, count, islice, takewhile

from sayso_tools.builtin.data.columns import Column, read_columns
from sayso_tools.builtin.data.keywords import KEYWORDS
from sayso_tools.builtin.data.stored import Clean, Layout, as_csv
from sayso_tools.builtin.data.texts import SUMMARY_BYTES, clip, listed, size_of
from sayso_tools.contract import REDACTED
from sayso_tools.host import Dataset
from sayso_tools.support.words import counted

MAX_COLUMNS = 2000
HOW_IT_WAS_READ = "How it was read, to be said with any answer that this bears on:"
_BATCH = 20_000
_JOINT = "\x1f"


@dataclass
class DataTable:
    names: list[str]
    columns: list[list[str]]
    notes: list[str] = field(default_factory=list)
    """How it was read. They quote nothing, so they need no redacting."""
    around: str = ""
    """What stood beside the rows: a title, a total, or an object's other keys."""
    nested: set[int] = field(default_factory=set)
    """The columns that hold JSON."""
    is_comma_separated: bool = False


def as_dataset(table: DataTable, clean: Clean, room: int = SUMMARY_BYTES) -> Dataset:
    for cells in (table.names, *table.columns):
        _redact(cells, clean)
    names = _distinct(table.names)
    columns = read_columns(names, table.columns, table.is_comma_separated)
    for index in table.nested:
        if not any(REDACTED in cell for cell in columns[index].cells):  # It may have broken them.
            columns[index].type = "JSON"
    around = clean(table.around + "\n").encode() if table.around else b""
    rows = zip(*(column.cells for column in columns), strict=True)
    body = around + as_csv(chain([names], rows)).encode()
    layout = Layout("table", [column.type for column in columns], len(around))
    lines = [
        f"Table, {counted(len(columns[0].cells), 'row')}, {counted(len(names), 'column')}, "
        f"{size_of(body)}.",
        "Columns: " + listed([f"{_sql(each.name)} {each.type}" for each in columns], room * 2 // 5),
    ]
    if notes := [*table.notes, *_notes(columns, room // 4)]:
        lines += [HOW_IT_WAS_READ, *notes]
    if around:
        lines.append("Beside the rows: " + clip(around.decode().strip(), room // 7))
    return Dataset(body, layout.dump(), _with_preview("\n".join(lines), columns, room))


def warnings_of(dataset: Dataset) -> list[str]:
    """What its summary says could make a sum wrong."""
    notes = dataset.summary.partition(f"\n{HOW_IT_WAS_READ}\n")[2].splitlines()
    ours = takewhile(lambda line: not line.startswith(("Beside the rows:", "First rows:")), notes)
    return [line for line in ours if line.startswith("Beware:")]


def _redact(cells: list[str], clean: Clean) -> None:
    """Many cells at a time, since each call of `clean` is a trip to the bot."""
    for start in range(0, len(cells), _BATCH):
        batch = cells[start : start + _BATCH]
        if (cleaned := clean(joined := _JOINT.join(batch))) == joined:
            continue
        parts = cleaned.split(_JOINT)
        if not len(parts) == len(batch) == joined.count(_JOINT) + 1:
            parts = [*map(clean, batch)]
        for index, (old, new) in enumerate(zip(batch, parts, strict=True), start):
            if new != old:
                cells[index] = new


def _distinct(names: list[str]) -> list[str]:
    """SQL needs a name for each column, and does not tell names apart by case."""
    taken: dict[str, str] = {}
    for number, given in enumerate(names, start=1):
        stem = " ".join(given.split()) or f"column_{number}"
        options = chain([stem], map(f"{stem}_".__add__, map(str, count(2))))
        name = next(name for name in options if name.lower() not in taken)
        taken[name.lower()] = name
    return [*taken.values()]


def _sql(name: str) -> str:
    is_plain = re.fullmatch(r"[^\W\d]\w*", name) and name.lower() not in KEYWORDS
    return clip(name if is_plain else '"' + name.replace('"', '""') + '"', 100)


def _notes(columns: list[Column], room: int) -> list[str]:
    names = defaultdict(list)
    # What stayed text comes first, in case there is no room for the rest.
    for column in sorted(columns, key=lambda column: column.type != "VARCHAR"):
        for note in column.notes:
            names[note].append(_sql(column.name))
    lines = [f"{listed(names[note], 110)}: {note}." for note in names]
    return [listed(lines, room, "\n")] if lines else []


def _with_preview(summary: str, columns: list[Column], room: int) -> str:
    rows = islice(zip(*(column.cells for column in columns), strict=True), 5)
    lines = [as_csv([[clip(" ".join(cell[:99].split()), 60) for cell in row]]) for row in rows]
    preview = "\n".join(clip(line.rstrip(), 300) for line in lines)
    left = room - len(summary.encode()) - 15
    return f"{summary}\nFirst rows:\n{clip(preview, left)}" if lines and left > 50 else summary
