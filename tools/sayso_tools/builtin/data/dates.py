"""Dates as people write them. The order of day and month is never guessed."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import partial

from sayso_tools.builtin.data.column_types import Reading, Unclear

_ISO = re.compile(
    r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d(:?\d\d)?)?)?", re.A
)
_WRITTEN = re.compile(
    r"(?P<day>\d{1,4}[./-] ?\d\d?[./-] ?\d{1,4}"
    r"|\d\d?\.?[ -][A-Za-z]{3,9}\.?[ -]\d{2,4}|[A-Za-z]{3,9}\.? \d\d?,? \d{4})"
    r"(,? (?P<time>\d\d?:\d\d(:\d\d)?( [AP]M)?))?"
)
_DAYS = ["%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"]


def read_dates(values: set[str]) -> Reading | None:
    """Raises Unclear."""
    if all(map(_ISO.fullmatch, values)):
        readings = [_attempt(datetime.fromisoformat, values)]
    elif all(_WRITTEN.fullmatch(value) or _ISO.fullmatch(value) for value in values):
        readings = [_attempt(partial(_parse, form), values) for form in _DAYS]
    elif sum(1 for value in values if _ISO.fullmatch(value)) >= len(values) / 2:
        raise Unclear("not every value is a date")
    else:
        return None
    moments, *others = [*filter(None, readings)] or [{}]
    if not moments:
        raise Unclear("the dates are ambiguous (short years or mixed forms) or not valid")
    if any(other != moments for other in others):
        raise Unclear("it is ambiguous whether the day or the month comes first")
    zoned = {moment.tzinfo is not None for moment in moments.values()}
    if len(zoned) > 1:
        raise Unclear("only some of the times have a time zone")
    if not any(":" in value for value in values):
        return Reading("DATE", {value: str(moment.date()) for value, moment in moments.items()})
    kind = "TIMESTAMPTZ" if zoned.pop() else "TIMESTAMP"
    return Reading(kind, {value: str(each) for value, each in moments.items() if _respell(value)})


def _respell(value: str) -> bool:
    """An ISO time with seconds is left as it is, with all its digits."""
    return not (_ISO.fullmatch(value) and value[16:17] == ":")


def _attempt(parse: Callable[[str], datetime], values: set[str]) -> dict[str, datetime]:
    try:
        return {value: parse(value) for value in values}
    except ValueError:
        return {}


def _parse(form: str, value: str) -> datetime:
    if _ISO.fullmatch(value) or not (match := _WRITTEN.fullmatch(value)):
        return datetime.fromisoformat(value)
    text = " ".join(re.findall(r"\w+", match["day"]))
    if time := match["time"]:
        clock = "%H:%M:%S" if time.count(":") == 2 else "%H:%M"
        text += f" {time}"
        form += f" {clock.replace('H', 'I')} %p" if time.endswith("M") else f" {clock}"
    return datetime.strptime(text, form)  # noqa: DTZ007  The file names no zone.
