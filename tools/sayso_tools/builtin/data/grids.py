"""Find the table in rows as people lay them out: under a title, with gaps, above a total."""

from sayso_tools.builtin.data.headers import Cells, are_units, header_index, is_data, years_in
from sayso_tools.builtin.data.numbers import Number
from sayso_tools.builtin.data.remarks import take_remarks, warn_of_strays
from sayso_tools.builtin.data.tables import MAX_COLUMNS, DataTable
from sayso_tools.builtin.data.texts import listed
from sayso_tools.builtin.data.timespans import Timespan
from sayso_tools.builtin.data.totals import take_totals
from sayso_tools.contract import ToolError
from sayso_tools.support.words import counted


def find_table(grid: list[Cells]) -> DataTable | None:
    """Only empty rows and repeats of the header are dropped. What else is not data is `around`."""
    rows = [row for row in grid if "".join(row).strip()]
    if not rows:
        return None
    start = header_index(grid, rows)
    above, rows = rows[:start], rows[start:]
    notes = _left_out(above, "above the header", grid)
    if is_data(rows[0], rows[1:21]):
        header = []
        notes.append("It seems to have no header, so the columns are numbered.")
    else:
        header, count = rows[0], len(rows) - 1
        rows = [row for row in rows[1:] if row != header or len(header) == 1]
        if years_in(header):
            notes.append("The row of years is taken for the header.")
        if repeats := count - len(rows):
            notes.append(f"Left out {counted(repeats, 'repeat')} of the header.")
        if len(rows) > 1 and are_units(rows[0], rows[1]):
            above.append(rows.pop(0))
            notes.append("Left out of the table: the row of units under the header.")
    below = take_remarks(rows, grid)
    totals, doubts = take_totals(rows)
    notes += _left_out(totals, "of totals", grid) + doubts + _left_out(below, "of remarks", grid)
    notes += warn_of_strays(rows, grid)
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


def _left_out(rows: list[Cells], what: str, grid: list[Cells]) -> list[str]:
    """Names them by the numbers that a spreadsheet shows."""
    if not rows:
        return []
    taken = {*map(id, rows)}
    numbers = [str(number) for number, row in enumerate(grid, start=1) if id(row) in taken]
    where = f"row {listed(numbers, 50)} of the file"
    return [f"Left out of the table: {counted(len(rows), 'row')} {what} ({where})."]


def _trimmed(cell: str) -> str:
    if isinstance(cell, Number | Timespan):
        return cell
    if cell.startswith('="') and cell.endswith('"') and cell.count('"') == 2:
        return cell[2:-1]  # How exports, ours too, keep a leading zero from Excel.
    return cell.replace("\xa0", " ").strip()


def _is_uneven(row: Cells, header: Cells) -> bool:
    return len(row) != len(header) and (any(row[len(header) :]) or any(header[len(row) :]))
