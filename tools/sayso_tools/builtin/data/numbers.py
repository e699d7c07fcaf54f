"""Numbers as people write them, read exactly or not at all."""

import re
from decimal import Decimal

from sayso_tools.builtin.data.column_types import Reading, Unclear

BY_CUSTOM = "custom"
"""In place of a mark: where commas separate cells, a decimal comma is seldom used."""


class Number(str):
    """The digits of what its source says is a number, so "1.234" is in no doubt."""

    __slots__ = ()
    MARK = "native"


_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,17})")
_UNIT = r"(?:[A-Z]{0,2}\$|[€£¥₹%]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr|zł)"
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+\u2212])?(?P<before>{_UNIT})?\s*+"
    r"(?P<late>\()?(?P<inner>-)?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,'\u2019\s]*[0-9])?(?:[eE][-+]?[0-9]{1,3})?)"
    rf"(?P<last>-)?(?(late)\))\s*+(?P<after>{_UNIT})?(?(open)\))"
)
_ZERO = re.compile(rf"{_UNIT}\s*[-\u2013]|[-\u2013]\s*{_UNIT}")  # Excel's accounting format.
_GROUPING = re.compile(r"[.,'\u2019\s]")
_NAMES = {".": "point", ",": "comma"}


def _style(mark: str, group: str) -> re.Pattern[str]:
    groups = rf"[{group}'\u2019\s]"
    whole = rf"0|[1-9]\d*|[1-9]\d{{0,2}}({groups}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}}"
    # Without a mark or a sign, 12e3 is more likely part of a code.
    return re.compile(rf"({whole})?(\{mark}\d+([eE][-+]?\d+)?|[eE][-+]\d+)?")


_STYLES = {".": _style(".", ","), ",": _style(",", r"\.")}


def mark_of(values: set[str]) -> str:
    """The decimal mark that these values prove, if they do."""
    marks = _fitting([match["digits"] for match in map(_undress, values) if match])
    return marks[0] if len(marks) == 1 and all(map(_undress, values)) else ""


def read_numbers(values: set[str], mark: str) -> Reading | None:
    """`mark` is the decimal mark to go by if the values fit both. Raises Unclear."""
    if all(map(_INTEGER.fullmatch, values)):
        return Reading("BIGINT")
    digits, negative, units = {}, set(), set()
    for value in values:
        if match := _undress(value):
            digits[value] = match["digits"]
            units.add(match["before"] or match["after"])
            if _is_negative(match):
                negative.add(value)
    if len(digits) < len(values):
        if len(digits) >= len(values) / 2:
            raise Unclear("not every value is a number")
        return None
    if not negative and all(value[0] == "+" and "." not in value for value in values):
        return None  # Telephone numbers.
    if len(units - {None}) > 1 or {"%", None} <= units:
        raise Unclear("the units or currencies differ")
    marks = _fitting([*digits.values()])
    if not marks:
        if all(_fitting([each]) for each in digits.values()):
            raise Unclear("it mixes decimal points and commas")
        return None  # Codes with leading zeros, addresses, dates.
    notes = [f"in {unit}, with the symbol removed" for unit in units if unit]
    if mark == Number.MARK:
        marks = ["."]
    elif len(marks) > 1 and any("." in each or "," in each for each in digits.values()):
        if mark == BY_CUSTOM and not any("." in each for each in digits.values()):
            marks = ["."]
            notes.append("commas are assumed to mark thousands, not decimals")
        elif mark in _NAMES:
            marks = [mark]
            notes.append(f"read with a decimal {_NAMES[mark]}, going by the rest of the file")
        else:
            raise Unclear("it is ambiguous whether , or . marks decimals or thousands")
    if any(map(_ZERO.fullmatch, values)):
        notes.append("a dash beside a currency is read as 0")
    if any("(" in value for value in negative):
        notes.append("parentheses are read as a minus")
    plain = {
        value: ("-" if value in negative else "") + _plain(digits[value], marks[0])
        for value in values
    }
    kind = _type_of([*plain.values()])
    return Reading(kind, plain, notes) if kind else None


def amount_of(cell: str, mark: str) -> Decimal | None:
    """Good for checking a sum, not for storing: with no `mark`, it takes the point."""
    mark = "." if isinstance(cell, Number) else mark or "."
    match = _undress(cell.strip())
    if not match or not _STYLES[mark].fullmatch(match["digits"]):
        return None
    return Decimal(("-" if _is_negative(match) else "") + _plain(match["digits"], mark))


def _undress(value: str) -> re.Match[str] | None:
    if (match := _DRESSED.fullmatch(value)) or not _ZERO.fullmatch(value):
        return match
    return _DRESSED.fullmatch(re.sub("[-\u2013]", "0", value))


def _is_negative(match: re.Match[str]) -> bool:
    return any(match.group("open", "late", "inner", "last")) or match["sign"] in ("-", "\u2212")


def _fitting(digits: list[str]) -> list[str]:
    return [mark for mark, style in _STYLES.items() if all(map(style.fullmatch, digits))]


def _plain(digits: str, mark: str) -> str:
    whole, found, fraction = digits.partition(mark)
    plain = (_GROUPING.sub("", whole) or "0") + ("." + fraction if found else "")
    return f"{Decimal(plain):f}" if "e" in plain.lower() else plain


def _type_of(numbers: list[str]) -> str | None:
    whole = max(len(number.lstrip("-").partition(".")[0]) for number in numbers)
    scale = max(len(number.partition(".")[2]) for number in numbers)
    if not scale:
        return "BIGINT" if whole <= 18 else None  # What is longer is an id.
    return f"DECIMAL(38,{scale})" if scale <= 18 and whole + scale <= 36 else "DOUBLE"
