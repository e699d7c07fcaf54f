"""Tell what people type under a table from its last rows."""

import re
from itertools import pairwise

from sayso_tools.builtin.data.columns import MISSING
from sayso_tools.builtin.data.headers import Cells, filled
from sayso_tools.builtin.data.totals import figure_of, label_of

_REACH = 40
_STRAYS = 3
_OPENING = re.compile(r"\s*(\*+ ?\w.* |(notes?|sources?|remarks?|nb) ?:)", re.I)


def take_remarks(rows: list[Cells], grid: list[Cells]) -> list[Cells]:
    """Remove and return those that follow a gap, or that open like a footnote."""
    if len(rows) < 2:
        return []
    first, found, taken = rows[0], list[Cells](), list[Cells]()
    if filled(first) == 1 and not any(figure_of(cell) is not None for cell in first):
        return []  # A list of texts.
    strays = 0
    for row in reversed(grid[-_REACH:]):
        if row is first:
            break
        if not filled(row):
            taken = [*found]
        elif _is_remark(row, first):
            found.insert(0, row)
            if filled(row) == 1 and _OPENING.match("".join(row)):
                taken = [*found]
        elif not (label_of(row) or all(figure_of(cell) is not None for cell in row if cell)):
            # A total may stand among the remarks, and so may a line such as "Tax rate, 0.19".
            strays += 1
            if strays > _STRAYS or taken:
                break
    gone = {*map(id, taken)}
    rows[-_REACH:] = [row for row in rows[-_REACH:] if id(row) not in gone]
    return taken


def warn_of_strays(rows: list[Cells], grid: list[Cells]) -> list[str]:
    """A few rows that stand apart at the end may be no data, though they look like it."""
    last = rows[-_STRAYS - 2 :]
    kept = {id(row): rowid for rowid, row in enumerate(last, len(rows) - len(last))}
    tail = grid[-_REACH:]
    places = [(at, kept[id(row)]) for at, row in enumerate(tail) if id(row) in kept]
    after_gaps = [
        rowid
        for (above, _), (at, rowid) in pairwise(places)
        if not all(map(filled, tail[above:at]))
    ]
    if not after_gaps or after_gaps[0] == places[1][1]:  # A file may have a gap after each row.
        return []
    return [f"Beware: the rows from rowid {after_gaps[0]} on follow a gap, and may not be data."]


def _is_remark(row: Cells, model: Cells) -> bool:
    """`model` is a row of data."""
    cells = {at: cell.strip() for at, cell in enumerate(row) if cell.strip()}
    used = [at for at, cell in enumerate(model) if cell.strip()]
    under_figures = [cells[at] for at in used if at in cells and figure_of(model[at]) is not None]
    if any(figure_of(cell) is not None or cell in MISSING for cell in under_figures):
        return False
    if any(cell.endswith(":") for cell in cells.values()) or used[0] not in cells:
        return True
    is_sparse = len(cells) == 1 or len(cells) <= len(used) / 2
    return is_sparse and (bool(under_figures) or any(" " in cell for cell in cells.values()))
