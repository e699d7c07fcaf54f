"""Hours and minutes, such as 26:30, as a number of hours."""

import re
from datetime import timedelta

from sayso_tools.builtin.data.column_types import Reading, Unclear

_CLOCK = re.compile(r"(-?)(\d{1,6}):([0-5]\d)(?::([0-5]\d))?", re.A)
_NAMED = re.compile(r"duration|hours|hrs|elapsed|worked|spent|dauer|stunden", re.I)


class Timespan(str):
    """What its source shows to be a length of time, so "8:00" is no time of day."""

    __slots__ = ()

    @classmethod
    def of(cls, span: timedelta) -> "Timespan":
        minutes, seconds = divmod(round(abs(span).total_seconds()), 60)
        sign = "-" if span < timedelta() else ""
        return cls(f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}")


def seconds_of(cell: str) -> int | None:
    if not (match := _CLOCK.fullmatch(cell.strip())):
        return None
    sign, hours, minutes, seconds = match.groups("0")
    return (-1 if sign else 1) * (int(hours) * 3600 + int(minutes) * 60 + int(seconds))


def read_timespans(name: str, values: set[str], cells: list[str]) -> Reading | None:
    """Raises Unclear."""
    if not all(map(_CLOCK.fullmatch, values)):
        return None
    hours = {value: (seconds_of(value) or 0) / 3600 for value in values}
    is_known = any(isinstance(cell, Timespan) for cell in cells)
    if not (is_known or _NAMED.search(name) or any(not 0 <= each <= 24 for each in hours.values())):
        raise Unclear("they may be times of day or durations")
    note = "durations taken as hours:minutes, and stored as hours (1:30 is 1.5)"
    return Reading("DOUBLE", {value: repr(each) for value, each in hours.items()}, [note])
