"""What the card says of many rows, and the file that goes with it."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import reduce
from typing import Any

from sayso.agent.approval.reasons import totals_in_words
from sayso.agent.definition.definition import Definition
from sayso.agent.run.bulk_report import as_table, repeat_in_words
from sayso.authority.modes import Gate
from sayso.authority.rows import group_of
from sayso.authority.signing import Approvers
from sayso.authority.terms import Terms
from sayso.authority.totals import EXACT
from sayso.domain.descriptions import clip, labels_of, values_in_brief
from sayso.domain.surveys import RowSums, SomeRows, Survey
from sayso_tools.builtin.data.exports import for_excel
from sayso_tools.contract import Arguments, Tool

_EXAMPLES = 3
_MOST_SUMS = 4
_QUANTITY = re.compile("amount|total|price|cost|cents|quantity|qty|count|hours|days", re.IGNORECASE)
_EXPOSED = (
    "These values come from a file or a result, and not from anyone here, so they need approval."
)

_Footing = tuple[Approvers, str]
"""Who has to sign a row, and under which rule."""


@dataclass(frozen=True)
class JudgedRow:
    number: int
    arguments: Arguments
    problem: str
    repeats: int | None
    must_ask: bool
    """The same call has met an error that may hide an effect."""
    lasts: float | None = None
    refusal: str = ""
    terms: Terms | None = None
    """None if it is invalid or refused."""


@dataclass(frozen=True)
class SummedUp:
    survey: Survey
    marks: list[dict[str, Any]]
    file: bytes


def sum_up(
    definition: Definition, tool: Tool, rows: Sequence[JudgedRow], warnings: list[str]
) -> SummedUp:
    terms = {row.number: row.terms for row in rows if row.terms}
    runnable = [row for row in rows if row.terms]
    alike: dict[_Footing, list[Terms]] = defaultdict(list)
    for each in terms.values():
        alike[_footing(each)].append(each)
    places, usual = {footing: n for n, footing in enumerate(alike)}, _usual(alike)
    unusual = {row.number for row in runnable if _footing(terms[row.number]) != usual}
    ordinary = [row for row in runnable if row.number not in unusual and row.repeats is None]
    amounts = _Amounts(definition, tool, runnable)

    def some(these: Sequence[JudgedRow], say: Callable[[JudgedRow], str]) -> SomeRows:
        examples = [(row.number, clip(say(row), 200)) for row in these[:_EXAMPLES]]
        return SomeRows(count=len(these), examples=examples)

    def in_brief(row: JudgedRow) -> str:
        return values_in_brief(tool, {**row.arguments, **amounts.shown(row)})

    def problem(row: JudgedRow) -> str:
        return row.problem.removeprefix("Invalid arguments. ")

    def verdict(row: JudgedRow) -> str:
        if row.terms is None:
            return f"Invalid: {problem(row)}" if row.problem else f"Refused: {row.refusal}"
        said = ["Exception: its terms differ from the others'." if row.number in unusual else ""]
        said.append("" if row.repeats is None else f"Exception: {repeat_in_words(row.repeats)}")
        return " ".join(filter(None, [*said, row.terms.grounds().rule_in_words])) or "OK"

    times = [row.lasts for row in runnable if row.lasts]
    is_odd = len(ordinary) < len(rows) or bool(warnings)
    survey = Survey(
        size=len(rows),
        groups=[group_of(*footing, _reason(tool, its), len(its)) for footing, its in alike.items()],
        usual=places[usual],
        runnable=amounts.of(runnable),
        ordinary=amounts.of(ordinary),
        largest=some(sorted(runnable, key=amounts.first, reverse=True), in_brief),
        duplicates=some(
            [row for row in runnable if row.repeats is not None],
            lambda row: repeat_in_words(row.repeats or 0),
        ),
        unusual=some([row for row in runnable if row.number in unusual], in_brief),
        invalid=some([row for row in rows if row.problem], problem),
        refused=some([row for row in rows if row.refusal], lambda row: row.refusal),
        warnings=warnings,
        lasts=(min(times), max(times)) if times else None,
        timeout=min(each.timeout for each in terms.values()),
        needs_card=any(needed.demands for needed, _ in alike) or (is_odd and tool.risk != "read"),
    )
    marks = [
        {"row": row.number, "refusal": row.refusal, "repeats": row.repeats}
        | {"group": places[_footing(row.terms)] if row.terms else None}
        for row in rows
    ]
    table = as_table([(row.number, row.arguments, verdict(row)) for row in rows], "row_verdict")
    return SummedUp(survey, marks, for_excel(table).encode())


def _footing(terms: Terms) -> _Footing:
    """Rows that need nobody are all alike."""
    return terms.signers_needed, terms.match.key if terms.match and terms.gate is Gate.ASK else ""


def _reason(tool: Tool, alike: Sequence[Terms]) -> str:
    highest = max(
        alike, key=lambda each: [t.value for t in each.match.tallies] if each.match else []
    )
    totals = totals_in_words(highest, "", labels_of(tool, tool.schema.get("properties", {})))
    said = [
        highest.grounds().rule_in_words,
        *(f"These rows bring it to as much as {each}." for each in totals),
    ]
    said.append(_EXPOSED if highest.guard in ("no_target", "unvouched") else "")
    return " ".join(filter(None, said)) if highest.gate is Gate.ASK else ""


def _usual(alike: dict[_Footing, list[Terms]]) -> _Footing:
    """Those of the most rows. Rows that have passed a total are exceptions, however many."""

    def weight(footing: _Footing) -> tuple[int, int]:
        its, (needed, _) = alike[footing], footing
        below = sum(not (needed.demands and each.match and each.match.tallies) for each in its)
        return below, len(its)

    return max(alike, key=weight)


class _Amounts:
    """The arguments that are worth adding up. A whole number may be an id, so it needs a reason."""

    def __init__(self, definition: Definition, tool: Tool, rows: Sequence[JudgedRow]) -> None:
        sums = " ".join(total.sum or "" for total in definition.settings.totals.values())
        totalled = set(re.findall(r"args\.(\w+)", sums))
        self._values = {
            row.number: {
                name: Decimal(str(value))
                for name, value in tool.for_rules(row.arguments).items()
                if isinstance(value, float | Decimal)
                or (type(value) is int and (name in totalled or _QUANTITY.search(name)))
            }
            for row in rows
        }
        names = dict.fromkeys(name for values in self._values.values() for name in values)
        ranked = sorted(names, key=lambda name: (name not in totalled, not _QUANTITY.search(name)))
        self._labels = labels_of(tool, ranked[:_MOST_SUMS])
        self._with_fractions = {
            name
            for values in self._values.values()
            for name, value in values.items()
            if value != value.to_integral_value()
        }

    def shown(self, row: JudgedRow) -> dict[str, str]:
        values = self._values[row.number]
        return {name: self._written(name, values[name]) for name in self._labels if name in values}

    def first(self, row: JudgedRow) -> Decimal:
        return abs(self._values[row.number].get(next(iter(self._labels), ""), Decimal(0)))

    def of(self, rows: Sequence[JudgedRow]) -> RowSums:
        def added(name: str) -> Decimal:
            return reduce(
                EXACT.add, (self._values[r.number].get(name, 0) for r in rows), Decimal(0)
            )

        sums = [(label, self._written(name, added(name))) for name, label in self._labels.items()]
        return RowSums(count=len(rows), sums=sums)

    def _written(self, name: str, value: Decimal) -> str:
        """A column with fractions reads as money does, but nothing is ever rounded."""
        whole, _, fraction = f"{value:,f}".partition(".")
        fraction = fraction.ljust(2, "0") if name in self._with_fractions else fraction
        return f"{whole}.{fraction}" if fraction else whole
