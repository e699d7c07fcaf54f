"""Scripts for work that outlasts a message: schedules and memory."""

import re
from datetime import UTC, datetime, timedelta

from .script import Move, Script, fenced, report

LATER = r"^\W*(?:remind (?:me|us) )?in (\d{1,6}|an?) (second|minute|hour)s?\b,? (?:to )?(.+)"
RECURRING = r"^\W*every (minute|hour|day|weekday)(?: at (\d\d?)(?::(\d\d))? ?([ap]m)?)?\b,? (.+)"
REMEMBER = r"^\W*remember(?: that|:)? (.+)"


def _parts(pattern: str, request: str) -> tuple[str, ...]:
    found = re.search(pattern, request, re.IGNORECASE | re.DOTALL)
    assert found  # It is the pattern that chose this script.
    return found.groups("")


def schedule_once(request: str) -> Script:
    number, unit, prompt = _parts(LATER, request)
    delay = timedelta(**{f"{unit.lower()}s": int(number) if number.isdigit() else 1})
    at = (datetime.now(UTC) + delay).isoformat(timespec="seconds")
    made = yield Move("create_schedule", {"prompt": prompt, "at": at}, "You asked for this later.")
    return report(made) + ("" if made.is_error else "\nIt will open a new thread in this channel.")


def schedule_recurring(request: str) -> Script:
    period, hours, minutes, half, prompt = _parts(RECURRING, request)
    hour = int(hours) % 12 + (12 if half.lower() == "pm" else 0) if half else int(hours or 9)
    daily = f"{int(minutes or 0)} {hour} * *"
    rules = {"minute": "* * * * *", "hour": "0 * * * *", "day": f"{daily} *"}
    arguments = {"prompt": prompt, "cron": rules.get(period.lower(), f"{daily} 1-5")}
    return report((yield Move("create_schedule", arguments, f"You asked for this every {period}.")))


def list_schedules(_: str) -> Script:
    return report((yield Move("list_schedules", {})))


def remember(request: str) -> Script:
    (fact,) = _parts(REMEMBER, request)
    return report((yield Move("remember", {"fact": fact}, "You asked me to remember this.")))


def quote_knowledge(facts: str) -> Script:
    if facts:
        return f"I was told this channel's endorsed facts:\n{fenced(facts)}"
    searched = yield Move("recall", {"words": ""})
    return f"I was told no endorsed facts in this channel. {report(searched)}"
