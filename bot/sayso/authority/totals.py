"""What one call adds to a total, and under which key of the ledger."""

import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Context, Decimal, InvalidOperation
from typing import Any

from sayso.domain.arguments import as_json
from sayso.settings.conditions import BrokenCondition, evaluate
from sayso.settings.schema import RunningTotal
from sayso_tools.support.fingerprints import digest

Ledger = Callable[[str, float], Decimal]
"""What other calls have added under a key, within so many seconds before the decision."""

EXACT = Context(prec=1_000)
"""Wide enough for the sum of any doubles, so that a huge amount cannot round a small one away."""


@dataclass(frozen=True)
class Charge:
    key: str
    """A digest, so that the ledger holds nobody's words."""
    amount: Decimal


@dataclass(frozen=True)
class Tally:
    """A total as a rule has read it, with the call that it judged."""

    name: str
    total: RunningTotal
    value: Decimal


def stem_of(total: RunningTotal) -> str:
    """How all its keys begin. A total with another name or window goes on in the same ledger."""
    return digest(total.tool, _squeezed(total.sum), _squeezed(total.per))[:12]


def key_for(total: RunningTotal, variables: Mapping[str, Any]) -> str:
    """Raises BrokenCondition."""
    whose = _in_one_spelling(evaluate(total.per, variables)) if total.per else None
    return stem_of(total) + digest(stem_of(total), whose)[:20]


def charge_for(total: RunningTotal, variables: Mapping[str, Any]) -> Charge:
    """Raises BrokenCondition. A negative amount adds nothing, or it would make room for others."""
    amount = _as_number(evaluate(total.sum, variables)) if total.sum else Decimal(1)
    if amount is None:
        raise BrokenCondition("for this call, its `sum` is not a number or is out of range")
    return Charge(key_for(total, variables), max(amount, Decimal(0)))


def _as_number(value: object) -> Decimal | None:
    """A double holds 15 digits truly. The rest are noise, as in 19.99 * 3."""
    if isinstance(value, int | float | str) and not isinstance(value, bool):
        with suppress(InvalidOperation):
            number = Decimal(f"{value:.15g}" if isinstance(value, float) else value)
            return number if number.is_finite() and abs(number.adjusted()) < 400 else None
    return None


def _in_one_spelling(value: object) -> str:
    """Case, spaces and quotes round a number count for nothing, or each would get a new limit."""
    if isinstance(value, list):
        return as_json([*map(_in_one_spelling, value)])
    if isinstance(value, dict):
        return _in_one_spelling([[key, value[key]] for key in sorted(value)])
    if isinstance(value, str):  # What looks the same is the same.
        visible = "".join(each for each in value if unicodedata.category(each) != "Cf")
        value = unicodedata.normalize("NFKC", visible)
    if (number := _as_number(value)) is not None:
        return str(number.normalize(EXACT))
    return " ".join(str(value).casefold().split())


def _squeezed(source: str | None) -> str:
    return "".join((source or "").split())
