"""Scripts for work that outlasts a message: schedules and memory."""

import re
from datetime import UTC, datetime, timedelta

from .script import Move, Script, sum_up

LATER = r"^\W*(?:remind (?:me|us) )?in (\d{1,6}|an?) (second|minute|hour)s?\b,? (?:to )?(.+)"
RECURRING = r"^\W*every (minute|hour|day|weekday)(?: at (\d\d?)(?::(\d\d))? ?([ap]m)?)?\b,? (.+)"
REMEMBER = r"^\W*remember(?: that|:)? (.+)"

_SCHEDULE = re.compile(r"^\S+: (.*), for .*\n> (.*)", re.MULTILINE)
_FACT = re.compile(r"^(?:> )?\S+ \(.*?\): (.*)", re.MULTILINE)


def _parts(pattern: str, request: str) -> tuple[str, ...]:
    found = re.search(pattern, request, re.IGNORECASE | re.DOTALL)
    assert found  # It is the pattern that chose this script.
    return found.groups("")


def schedule_once(request: str) -> Script:
    number, unit, prompt = _parts(LATER, request)
    delay = timedelta(**{f"{unit.lower()}s": int(number) if number.isdigit() else 1})
    at = (datetime.now(UTC) + delay).isoformat(timespec="seconds")
    made = yield Move(
        "create_schedule", {"prompt": prompt, "at": at}, "This is wanted later, and only once."
    )
    return sum_up(made, "I'll do that then, in a new thread in this channel.")


def schedule_recurring(request: str) -> Script:
    period, hours, minutes, half, prompt = _parts(RECURRING, request)
    hour = int(hours) % 12 + (12 if half.lower() == "pm" else 0) if half else int(hours or 9)
    daily = f"{int(minutes or 0)} {hour} * *"
    rules = {"minute": "* * * * *", "hour": "0 * * * *", "day": f"{daily} *"}
    arguments = {"prompt": prompt, "cron": rules.get(period.lower(), f"{daily} 1-5")}
    made = yield Move("create_schedule", arguments, f"This is wanted every {period}.")
    return sum_up(made, "It is scheduled. Each time, I'll open a new thread in this channel.")


def list_schedules(_: str) -> Script:
    listed = yield Move("list_schedules", {})
    lines = [f"- {timing}: {prompt}" for timing, prompt in _SCHEDULE.findall(listed.text)]
    found = "\n".join(["This is what is scheduled here:", *lines])
    return sum_up(listed, found if lines else "Nothing is scheduled here.")


def remember(request: str) -> Script:
    (fact,) = _parts(REMEMBER, request)
    kept = yield Move("remember", {"fact": fact}, "Later threads should know this.")
    return sum_up(kept, "I'll remember that in this channel.")


def quote_knowledge(facts: str) -> Script:
    if not facts:
        facts = (yield Move("recall", {"words": ""})).text
    if lines := [f"- {fact}" for fact in _FACT.findall(facts)]:
        return "\n".join(["This is what I remember here:", *lines])
    return "I remember nothing in this channel yet."
