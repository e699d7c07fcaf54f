"""Tell rows of totals, which would count twice in sums, from rows that only look like one."""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice

from sayso_tools.builtin.data.headers import Cells, filled
from sayso_tools.builtin.data.numbers import amount_of, mark_of
from sayso_tools.builtin.data.texts import listed
from sayso_tools.builtin.data.timespans import Timespan, seconds_of
from sayso_tools.support.words import counted

_WORD = r"\b((sub)?totals?|totale|totaal|sum|(zwischen|gesamt)?summe|gesamt(ergebnis)?)\b"
_MENTION = re.compile(_WORD)
_ENDING = re.compile(rf"{_WORD}\W*$")
_AVERAGE = re.compile(r"\s*(average|avg|mean|median|durchschnitt|mittelwert)\W*", re.I)
_STATISTIC = re.compile(r"\s*((max|min)(imum)?|highest|lowest|count|anzahl|std\.? ?dev)\W*", re.I)
_UNKNOWN = "?"  # In place of a label such as "All regions", or one in another language.
_LONGEST_LABEL = 60
_CENT = Decimal("0.01")
_SEARCHED_CELLS = 30_000  # A larger table is hardly laid out by hand.


def take_totals(rows: list[Cells]) -> tuple[list[Cells], list[str]]:
    """Remove the totals that add up. Returns them, and warnings of their lookalikes."""
    statistics, namesakes = _take_statistics(rows)
    last, unnamed = len(rows) - 1, _unnamed(rows)
    labels = dict.fromkeys(unnamed, "")
    if last > 1 and not _words(rows[last]):
        labels[last] = ""  # AutoSum, under columns that are all figures.
    elif last > 1 and last not in labels and _is_largest(rows[last], rows[-21:-1]):
        labels[last] = _UNKNOWN
    labels |= {at: label for at, row in enumerate(rows) if (label := label_of(row))}
    figures = {at: found for at in labels if (found := _figures(rows[at]))}
    proven, possible = _proven(rows, labels, figures) if figures else (set(), set())
    if last > 0 and _MENTION.fullmatch("".join(rows[last]).lower().strip(" :")):
        proven.add(last)  # A bare label, as beside formulas with no saved value.
    totals = [rows[at] for at in sorted(proven)]
    kept = [at for at in range(len(rows)) if at not in proven]
    rows[:] = [rows[at] for at in kept]
    _mark_timespans(rows, totals)
    mislabelled = {at for at in figures if labels[at] not in ("", _UNKNOWN)}
    possible |= {kept[rowid] for rowid in _sums_of_others(rows)} - mislabelled
    doubts = {
        "labelled like a total, but not the sum of the rows above": mislabelled,
        "labelled like a minimum, maximum or count": namesakes,
        "not labelled as a total, which may be one": possible | ({last} & {*unnamed} & {*figures}),
    }
    notes = []
    for why, doubtful in doubts.items():
        if rowids := [str(rowid) for rowid, at in enumerate(kept) if at in doubtful]:
            notes.append(
                f"Beware: kept {counted(len(rowids), 'row')} {why}. "
                f"Check before summing: rowid {listed(rowids, 60)}."
            )
    return totals + statistics, notes


def label_of(row: Cells) -> str:
    text = " ".join(row).lower()
    if not ("tota" in text or "sum" in text or "gesamt" in text):  # Quicker, for millions of rows.
        return ""
    cells = (cell.lower() for cell in row if len(cell) <= _LONGEST_LABEL)
    return next(filter(_MENTION.search, cells), "")


def figure_of(cell: str, mark: str | None = None) -> Decimal | None:
    """An amount, or a duration in seconds. Without a `mark`, either will do."""
    if ":" in cell:
        return None if (seconds := seconds_of(cell)) is None else Decimal(seconds)
    amount = amount_of(cell, mark or "")
    return amount_of(cell, ",") if amount is None and mark is None else amount


def _figures(row: Cells) -> list[int]:
    return [at for at, cell in enumerate(row) if figure_of(cell) is not None]


def _words(row: Cells) -> Cells:
    return [cell for cell in row if cell.strip() and figure_of(cell) is None]


def _is_called(name: re.Pattern[str], row: Cells) -> bool:
    words = _words(row)
    return len(words) == 1 and bool(name.fullmatch(words[0].lower().strip(" :")))


def _take_statistics(rows: list[Cells]) -> tuple[list[Cells], set[int]]:
    """Remove those among the closing rows. Before a total or an average, Max may be a person."""
    start = len(rows)
    names = (_AVERAGE, _STATISTIC, _MENTION)
    while start > 2 and any(_is_called(name, rows[start - 1]) for name in names):
        start -= 1
    namesakes = set()
    while start < len(rows) and _is_called(_STATISTIC, rows[start]):
        namesakes.add(start)
        start += 1
    closing = rows[start:]
    rows[start:] = [row for row in closing if _is_called(_MENTION, row)]
    return [row for row in closing if not _is_called(_MENTION, row)], namesakes


def _sums_of_others(rows: list[Cells]) -> set[int]:
    """Whatever their labels say, such as "Net", "Q1" or "All staff"."""
    width, found = max(map(len, rows), default=0), set[int]()
    for column in range(width if width * len(rows) <= _SEARCHED_CELLS else 0):
        cells = {at: cell for at, row in enumerate(rows) for cell in _figure(row, column)}
        mark = mark_of({*cells.values()})
        amounts = [(at, each) for at, cell in cells.items() if (each := figure_of(cell, mark))]
        found |= _closing_sums(amounts) | _closing_sums(amounts[::-1])
    return found


def _closing_sums(amounts: list[tuple[int, Decimal]]) -> set[int]:
    """The rows that equal all before them, or all since the last such row."""
    found, whole, group, count = set[int](), Decimal(), Decimal(), 0
    for at, amount in amounts:
        # 300 may well follow 100 and 200, but 460 seldom follows 120 and 340.
        needed = 2 if amount % 50 else 3
        closes = (amount == group and count >= needed) or (amount == whole and bool(found))
        if closes and _is_telling(amount):
            found.add(at)
            group, count = Decimal(), 0
        else:
            whole, group, count = whole + amount, group + amount, count + 1
    return found


def _unnamed(rows: list[Cells]) -> list[int]:
    """Rows that lack what names most others, and that say nothing new."""
    keys = [at for at, cell in enumerate(rows[0] if rows else ()) if cell.strip()]
    found = set()
    for key in {*keys[:1], *[at for at in keys if figure_of(rows[0][at]) is None][:2]}:
        blank = [at for at, row in enumerate(rows) if key >= len(row) or not row[key].strip()]
        if len(blank) * 2 < len(rows):
            found |= {at for at in blank if _adds_no_word(rows[at], rows[at - 1])}
    return sorted(found)


def _adds_no_word(row: Cells, above: Cells) -> bool:
    return not any(_words([cell]) for cell in row if cell not in above)


def _is_largest(row: Cells, above: list[Cells]) -> bool:
    """A quick test that spares most tables from being added up."""
    return all(
        abs(figure_of(cell) or Decimal()) <= abs(figure_of(row[at]) or Decimal())
        for at in _figures(row)
        for other in above
        for cell in other[at : at + 1]
    )


@dataclass
class _Tally:
    """A column's running sum. A total sums the rows since the top or since an earlier total."""

    mark: str
    sum: Decimal = Decimal()
    rows: int = 0
    starts: dict[float, int] = field(default_factory=lambda: {0.0: 0})
    """The running sums where a group can start, and how many rows came before."""

    def rows_in(self, total: Decimal, unit: Decimal) -> int:
        """How many rows add up to it, if each may have been rounded to `unit`."""
        wanted = _key(self.sum - total)
        if wanted in self.starts:
            return self.rows - self.starts[wanted]
        for start in (0.0, *islice(reversed(self.starts), 50)) if unit else ():
            count = self.rows - self.starts[start]
            slack = float(min(unit * count / 2, abs(total) / 100))
            if count > 1 and round(abs(start - wanted), 6) <= slack:
                return count
        return 0


def _proven(
    rows: list[Cells], labels: dict[int, str], figures: dict[int, list[int]]
) -> tuple[set[int], set[int]]:
    """The totals, and the rows that add up others but may do so by chance."""
    tallies = {
        column: _Tally(mark_of({cell for row in rows[:1000] for cell in _figure(row, column)}))
        for column in set().union(*figures.values())
    }
    proven, possible = set[int](), set[int]()
    for at, row in enumerate(rows[: max(figures) + 1]):
        amounts = {
            column: figure_of(row[column] if column < len(row) else "", tally.mark) or Decimal()
            for column, tally in tallies.items()
        }
        if at in figures:
            label, is_last = labels[at], at == len(rows) - 1
            has_gaps = filled(row) < filled(rows[0])
            is_named = bool(_ENDING.search(label))
            stands_out = is_last or has_gaps or (is_named and len(_words(row)) == 1)
            counts = {
                column: tallies[column].rows_in(amount, _unit(amount, label) * stands_out)
                for column in figures[at]
                if (amount := amounts[column])
            }
            # "Total Energies" may equal the one row above it by chance, and 3 may follow 1 and 2.
            needed = 1 if is_named else 2 if label or has_gaps else 4
            # A margin, a price or a year in a total is no sum.
            is_partly = any(
                count >= (2 if label else 4)
                and (_is_telling(amounts[column]) or (label and is_last))
                for column, count in counts.items()
            )
            fewest = min(counts.values(), default=0)
            if label == _UNKNOWN:
                if fewest > 3 or (fewest > 1 and any(map(_is_telling, amounts.values()))):
                    possible.add(at)
            elif fewest >= needed or (is_partly and stands_out and (label or has_gaps)):
                proven.add(at)
            elif not label and (fewest > 1 or is_partly):
                possible.add(at)
        for column, tally in tallies.items():
            if at not in proven:
                tally.sum += amounts[column]
                tally.rows += 1
            if at in proven or labels.get(at):
                tally.starts.setdefault(_key(tally.sum), tally.rows)
    return proven, possible


def _unit(total: Decimal, label: str) -> Decimal:
    """Its last place. Only a label makes up for more than cents."""
    unit = Decimal(1).scaleb(int(total.as_tuple().exponent))
    return unit if label else min(unit, _CENT)


def _is_telling(amount: Decimal) -> bool:
    """Small whole numbers often add up by chance."""
    return abs(amount) >= 100 or bool(amount % 1)


def _figure(row: Cells, column: int) -> Cells:
    return [cell.strip() for cell in row[column : column + 1] if _figures([cell])]


def _mark_timespans(rows: list[Cells], totals: list[Cells]) -> None:
    """Nobody adds up times of day."""
    for column in {at for row in totals for at, cell in enumerate(row) if seconds_of(cell)}:
        for row in rows:
            if column < len(row) and seconds_of(row[column]) is not None:
                row[column] = Timespan(row[column].strip())


def _key(amount: Decimal) -> float:
    """A spreadsheet's own sums are not exact."""
    return round(float(amount), 6)
