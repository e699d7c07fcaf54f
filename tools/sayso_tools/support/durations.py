"""Lengths of time as people write them."""

import re

_UNIT_SPELLINGS = {
    0.001: "ms",
    1: "s sec secs second seconds",
    60: "m min mins minute minutes",
    3600: "h hr hrs hour hours",
    86400: "d day days",
}
_SECONDS_IN = {unit: size for size, units in _UNIT_SPELLINGS.items() for unit in units.split()}
_NUMBER = r"\d+(?:\.\d+)?"
_TERM = rf"({_NUMBER})\s*([a-z]+)\s*"
_LONGEST = 10 * 365 * 86400


def parse_duration(value: object) -> float:
    """Return the seconds in `90`, "90s" or "1h30m", or raise ValueError."""
    seconds = _seconds(value)
    if seconds is None:
        raise ValueError('expected a duration, such as 90, "90s" or "1h30m"')
    if not 0 < seconds <= _LONGEST:
        raise ValueError("a duration must be more than zero and at most ten years")
    return float(seconds)


def _seconds(value: object) -> float | None:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    if not isinstance(value, str):
        return None
    text = value.strip().lower()
    if re.fullmatch(_NUMBER, text):
        return float(text)
    terms = re.findall(_TERM, text)
    if re.fullmatch(f"(?:{_TERM})+", text) and all(unit in _SECONDS_IN for _, unit in terms):
        return sum(float(number) * _SECONDS_IN[unit] for number, unit in terms)
    return None


def duration_in_words(seconds: float) -> str:
    """In the largest unit that fits evenly. One day is "24 hours"."""
    units = [("day", 86400)] if seconds > 86400 else []
    units += [("hour", 3600), ("minute", 60)]
    unit, size = next(((unit, size) for unit, size in units if seconds % size == 0), ("second", 1))
    return f"{seconds / size:g} {unit}{'' if seconds == size else 's'}"
