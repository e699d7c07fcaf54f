"""Points in time as people write them. Without a zone, they are in UTC."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

from sayso_tools.support.durations import parse_duration

_DAYS_AGO = {"today": 0, "yesterday": 1}


def parse_moment(written: str, now: datetime, *, end: bool = False) -> datetime:
    """A date, a time or a duration before `now`. With `end`, a date stands for its end."""
    text = written.strip()
    with suppress(ValueError, OverflowError):
        if day := _day(text.lower(), now):
            return datetime.combine(day + timedelta(days=end), time(), UTC)
        if ":" in text:
            if clock := re.fullmatch(r"(\d\d?)(:.*)", text):
                text = f"{now.date()}T{clock[1]:0>2}{clock[2]}"
            moment = datetime.fromisoformat(text.upper())
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        if not text.isdigit():  # It could be a year as well as seconds.
            return now - timedelta(seconds=parse_duration(text.removesuffix("ago")))
    raise ValueError('expected a date, time or duration, such as 2026-03-01, "09:30" or 7d')


def _day(text: str, now: datetime) -> date | None:
    if text in _DAYS_AGO:
        return now.date() - timedelta(days=_DAYS_AGO[text])
    with suppress(ValueError):
        return date.fromisoformat(text)
    return None
