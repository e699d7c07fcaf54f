"""Find the table in rows as people lay them out: under a title, with gaps, above a total."""

import re
from collections import Counter

from sayso_tools.builtin.data.columns import MISSING
from sayso_tools.builtin.data.numbers import Number
from sayso_tools.builtin.data.tables import MAX_COLUMNS, DataTable
from sayso_tools.builtin.data.texts import counted
from sayso_tools.builtin.data.totals import Cells, take_totals
from sayso_tools.contract import ToolError

_KINDS = re.compile(
    r"(?P<year>(19|20)\d\d)|(?P<date>\d{4}-\d\d(-\d\d.*)?|\d\d?[./-]\d\d?[./-]\d{2,4})"
    r"|(?P<number>[-+($€£]*\d[\d.,' ]*[%)€]?)"
)
_UNIT = re.compile(r"(\(.*\)|\[.*\]|[$€£%-]|°[CF]|EUR|USD|GBP|CHF|[kmc]?[gms]|pcs)?")
_PREAMBLE_LINES = 20


def kind_of(cell: str) -> str | None:
    """None for what could be a label."""
    match = _KINDS.fullmatch(cell.strip())
    return match.lastgroup if match else None


def find_table(grid: list[Cells]) -> DataTable | None:
    """Only empty rows and repeats of the header are dropped. What else is not data is `around`."""
    rows = [row for row in grid if "".join(row).strip()]
    if not rows:
        return None
    start = _preamble(grid) or _header_at(rows[:100])
    above, rows = rows[:start], rows[start:]
    notes = []
    if _is_data(rows[0], rows[1:2]):
        header = []
        notes.append("It seems to have no header, so the columns are numbered.")
    else:
        header, count = rows[0], len(rows) - 1
        rows = [row for row in rows[1:] if row != header or len(header) == 1]
        if repeats := count - len(rows):
            notes.append(f"Left out {counted(repeats, 'repeat')} of the header.")
        if len(rows) > 1 and _are_units(rows[0], rows[1]):
            above.append(rows.pop(0))
            notes.append("Left out of the table: the row of units under the header.")
    below = _take_footer(rows, grid)
    if below:
        notes.append(f"Left out of the table: {counted(len(below), 'last row')} of notes.")
    totals, remarks = take_totals(rows)
    notes += remarks
    if header and (uneven := sum(1 for row in rows if _is_uneven(row, header))):
        notes.append(
            f"Cells may be misplaced in {counted(uneven, 'row')} of another length than the header."
        )
    width = max(map(len, [header, *rows]))
    if width > MAX_COLUMNS:
        raise ToolError(f"The table is over the limit of {MAX_COLUMNS:,} columns.")
    for row in (header, *rows):
        row.extend([""] * (width - len(row)))
    columns = [[_trimmed(row[index]) for row in rows] for index in range(width)]
    used = [index for index in range(width) if header[index].strip() or any(columns[index])]
    around = "\n".join(" | ".join(filter(None, row)) for row in above + totals + below)
    return DataTable([header[at] for at in used], [columns[at] for at in used], notes, around)


def _trimmed(cell: str) -> str:
    return cell if isinstance(cell, Number) else cell.replace("\xa0", " ").strip()


def _are_units(row: Cells, below: Cells) -> bool:
    """A row such as "(EUR), [kg]" would turn every column of numbers into text."""
    units = [cell.strip() for cell, under in zip(row, below, strict=False) if kind_of(under)]
    return not any(map(kind_of, row)) and any(units) and all(map(_UNIT.fullmatch, units))


def _filled(row: Cells) -> int:
    return sum(1 for cell in row if cell.strip())


def _preamble(grid: list[Cells]) -> int:
    """How many rows such as "Account, 123" come before a gap, a header and its first figures."""
    above: list[Cells] = []
    top, found = grid[:_PREAMBLE_LINES], 0
    for before, row, under in zip(top, top[1:], top[2:], strict=False):
        if _filled(before):
            above.append(before)
        elif _is_table(above[found:]):
            break
        elif row not in above and _names(row, under) and _filled(row) >= _widest(above):
            found = len(above)
    return found


def _widest(rows: list[Cells]) -> int:
    return max(map(_filled, rows), default=0)


def _names(row: Cells, under: Cells) -> bool:
    """Whether it is labels only, with one for each of the cells under it."""
    is_labels = not any(kind_of(cell) or cell.strip() in MISSING for cell in row)
    is_full = _filled(row) >= max(_filled(under), 2)
    return is_labels and is_full and any(map(kind_of, under)) and not _are_units(row, under)


def _is_table(rows: list[Cells]) -> bool:
    """Whether there is a header over two rows of the same kinds."""
    return any(
        _names(header, first) and [*map(kind_of, first)] == [*map(kind_of, second)]
        for header, first, second in zip(rows, rows[1:], rows[2:], strict=False)
    )


def _header_at(rows: list[Cells]) -> int:
    """The first row that is as full as most."""
    counts = Counter(count for count in map(_filled, rows) if count > 1)
    usual = max(counts, key=lambda count: (counts[count], count), default=1)
    at = next(at for at, row in enumerate(rows) if _filled(row) >= usual)
    if at and not any(map(kind_of, before := rows[at - 1])):
        # The row before may be a header that leaves columns without names.
        lacks_first = not before[0] and _filled(before) == usual - 1 > 1
        if lacks_first or (_filled(before) >= usual / 2 and _is_data(rows[at], rows[at + 1 :])):
            return at - 1
    # Over sparse rows, a line such as "Exported by, Ana" is as full as most.
    fullest = max(rows[at : at + 6], key=_filled)
    is_title = not any(map(str.strip, rows[at][2:])) and _filled(fullest) > 3
    return rows.index(fullest) if is_title and not any(map(kind_of, fullest)) else at


def _is_data(row: Cells, below: list[Cells]) -> bool:
    """Years and months can be names of columns, but not of columns of their own kind."""
    kinds = [*map(kind_of, row)]
    under = map(kind_of, below[0] if below else [])
    alike = [kind == other for kind, other in zip(kinds, under, strict=False) if kind]
    return "number" in kinds or (any(alike) and all(alike))


def _is_uneven(row: Cells, header: Cells) -> bool:
    return len(row) != len(header) and (any(row[len(header) :]) or any(header[len(row) :]))


def _take_footer(rows: list[Cells], grid: list[Cells]) -> list[Cells]:
    """Remove closing remarks that follow a gap."""
    footer: list[Cells] = []
    if len(rows) > 1 and _filled(rows[0]) > 1:
        for row in reversed(grid[-6:]):
            if not _filled(row) and footer:
                break
            if _filled(row):
                footer.insert(0, row)
        else:
            footer = []
    if len(footer) >= len(rows) or not all(_filled(row) == 1 and " " in row[0] for row in footer):
        footer = []
    del rows[len(rows) - len(footer) :]
    return footer
