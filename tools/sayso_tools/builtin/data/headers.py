"""Find a table's header, and tell it from titles above and from data."""

import re
from collections import Counter
from itertools import pairwise

from sayso_tools.builtin.data.columns import MISSING

Cells = list[str]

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


def years_in(row: Cells) -> list[int]:
    """The columns of a run of years, as in "Region, 2024, 2025"."""
    columns = [at for at, cell in enumerate(row) if kind_of(cell) == "year"]
    steps = {int(row[right]) - int(row[left]) for left, right in pairwise(columns)}
    return columns if steps in ({1}, {-1}) else []


def are_labels(row: Cells) -> bool:
    return sum(1 for cell in row if kind_of(cell)) == len(years_in(row))


def header_index(grid: list[Cells], rows: list[Cells]) -> int:
    """`rows` are those of the grid that are not empty."""
    return _preamble(grid) or _header_at(rows[:100])


def are_units(row: Cells, below: Cells) -> bool:
    """A row such as "(EUR), [kg]" would turn every column of numbers into text."""
    units = [cell.strip() for cell, under in zip(row, below, strict=False) if kind_of(under)]
    return not any(map(kind_of, row)) and any(units) and all(map(_UNIT.fullmatch, units))


def filled(row: Cells) -> int:
    return sum(1 for cell in row if cell.strip())


def _preamble(grid: list[Cells]) -> int:
    """How many rows such as "Account, 123" come before a gap, a header and its first figures."""
    above: list[Cells] = []
    top, found = grid[:_PREAMBLE_LINES], 0
    for before, row, under in zip(top, top[1:], top[2:], strict=False):
        if filled(before):
            above.append(before)
        elif _is_table(above[found:]):
            break
        elif row not in above and _names(row, under) and filled(row) >= _widest(above):
            found = len(above)
    return found


def _widest(rows: list[Cells]) -> int:
    return max(map(filled, rows), default=0)


def _names(row: Cells, under: Cells) -> bool:
    """Whether it is labels only, with one for each of the cells under it."""
    is_labels = are_labels(row) and not any(cell.strip() in MISSING for cell in row)
    is_full = filled(row) >= max(filled(under), 2)
    return is_labels and is_full and any(map(kind_of, under)) and not are_units(row, under)


def _is_table(rows: list[Cells]) -> bool:
    """Whether there is a header over two rows of the same kinds."""
    return any(
        _names(header, first) and [*map(kind_of, first)] == [*map(kind_of, second)]
        for header, first, second in zip(rows, rows[1:], rows[2:], strict=False)
    )


def _header_at(rows: list[Cells]) -> int:
    """The first row that is as full as most."""
    counts = Counter(count for count in map(filled, rows) if count > 1)
    usual = max(counts, key=lambda count: (counts[count], count), default=1)
    at = next(at for at, row in enumerate(rows) if filled(row) >= usual)
    if at and are_labels(before := rows[at - 1]):
        # The row before may be a header that leaves columns without names.
        lacks_first = not before[0] and filled(before) == usual - 1 > 1
        if lacks_first or (filled(before) >= usual / 2 and is_data(rows[at], rows[at + 1 :])):
            return at - 1
    # Over sparse rows, a line such as "Exported by, Ana" is as full as most.
    fullest = max(rows[at : at + 6], key=filled)
    is_title = not any(map(str.strip, rows[at][2:])) and filled(fullest) > 3
    return rows.index(fullest) if is_title and are_labels(fullest) else at


def is_data(row: Cells, below: list[Cells]) -> bool:
    """Years and months can be names of columns, but not of columns of their own kind."""
    kinds = [*map(kind_of, row)]
    if "number" in kinds:
        return True
    below = below[:20]
    if are_labels(row) and not any(map(years_in, below)):
        return False
    columns = {
        at: {kind_of(other[at]) for other in below if at < len(other)} - {None}
        for at, kind in enumerate(kinds)
        if kind
    }
    return bool(columns) and all(found == {kinds[at]} for at, found in columns.items())
