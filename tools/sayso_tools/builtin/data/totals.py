"""Tell rows of totals, which would count twice in sums, from rows that only sound like one."""

import re
from collections import defaultdict
from decimal import Decimal

from sayso_tools.builtin.data.numbers import amount_of, mark_of
from sayso_tools.builtin.data.texts import counted, listed

_WORD = r"\b((sub)?totals?|totale|totaal|sum|(zwischen|gesamt)?summe|gesamt(ergebnis)?)\b"
_MENTION = re.compile(_WORD)
_ENDING = re.compile(rf"{_WORD}\W*$")
_LONGEST_LABEL = 60

Cells = list[str]


def take_totals(rows: list[Cells]) -> tuple[list[Cells], list[str]]:
    """Remove the totals that add up. Returns them, and notes on them and on their lookalikes."""
    labels = {at: label for at, row in enumerate(rows) if (label := _label(row))}
    figures = {at: found for at in labels if (found := _figures(rows[at]))}
    proven = _proven(rows, labels, figures) if figures else set()
    last = len(rows) - 1
    if last > 0 and _MENTION.fullmatch("".join(rows[last]).lower().strip(" :")):
        proven.add(last)  # A bare label, as beside formulas with no saved value.
    totals = [rows[at] for at in sorted(proven)]
    kept = [at for at in range(len(rows)) if at not in proven]
    rows[:] = [rows[at] for at in kept]
    notes = [f"Left out of the table: {counted(len(totals), 'row')} of totals."] if totals else []
    if doubtful := [str(rowid) for rowid, at in enumerate(kept) if at in figures]:
        notes.append(
            f"Beware: kept {counted(len(doubtful), 'row')} labelled like a total, but not the sum "
            f"of the rows above. Check before summing: rowid {listed(doubtful, 60)}."
        )
    return totals, notes


def _label(row: Cells) -> str:
    text = " ".join(row).lower()
    if not ("tota" in text or "sum" in text or "gesamt" in text):  # Quicker, for millions of rows.
        return ""
    cells = (cell.lower() for cell in row if len(cell) <= _LONGEST_LABEL)
    return next(filter(_MENTION.search, cells), "")


def _figures(row: Cells) -> list[int]:
    cells = enumerate(row)
    return [at for at, cell in cells if any(amount_of(cell, mark) is not None for mark in ".,")]


def _proven(rows: list[Cells], labels: dict[int, str], figures: dict[int, list[int]]) -> set[int]:
    """A total sums the rows since the top or since an earlier total, so they can nest."""
    marks = {
        column: mark_of({cell for row in rows[:1000] for cell in _figure(row, column)})
        for column in set().union(*figures.values())
    }
    sums: dict[int, Decimal] = defaultdict(Decimal)
    # For each column, its running sums where a group can start, and how many rows came before.
    starts = {column: {0.0: 0} for column in marks}
    proven: set[int] = set()
    for at, row in enumerate(rows[: max(figures) + 1]):
        amounts = {
            column: amount_of(row[column], mark) or Decimal()
            for column, mark in marks.items()
            if column < len(row)
        }
        if at in figures:
            # "Total Energies" may equal the one row above it by chance.
            latest = at - len(proven) - (1 if _ENDING.search(labels[at]) else 2)
            if any(amounts.values()) and all(
                starts[column].get(_key(sums[column] - amounts[column]), at) <= latest
                for column in figures[at]
            ):
                proven.add(at)
        if at not in proven:
            for column, amount in amounts.items():
                sums[column] += amount
        if at in labels:
            for column in marks:
                starts[column].setdefault(_key(sums[column]), at + 1 - len(proven))
    return proven


def _figure(row: Cells, column: int) -> Cells:
    return [cell.strip() for cell in row[column : column + 1] if _figures([cell])]


def _key(amount: Decimal) -> float:
    """A spreadsheet's own sums are not exact."""
    return round(float(amount), 6)
