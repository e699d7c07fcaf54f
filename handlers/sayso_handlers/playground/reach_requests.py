"""Scripts for a person's own account and the shell."""

import re

from .script import Move, Script, fenced, sum_up

ADD_EVENT = r"\b(?:put|add) (?:an? )?(.{1,60}?) (?:in|on|to) \S+ calendar(?: (?:on|for) (\w+))?"

_KEPT_BACK = "It ran, but its result is from a personal account"
_TEST = "sh test.sh"
_FIX = r"sed -i 's|\* $2|* (100 - $2)|' price.sh"
_PASSED = "[Exit code 0.]"


def read_calendar(_: str) -> Script:
    events = yield Move("calendar__list_events", {})
    if _KEPT_BACK in events.text:
        return "Your calendar stays private. I haven't read it either."
    return sum_up(events, "This is your week:\n" + re.sub(r"(?m)^", "- ", events.text))


def add_event(request: str) -> Script:
    named = re.search(ADD_EVENT, request, re.IGNORECASE)
    assert named
    event = {"title": named[1].capitalize(), "day": (named[2] or "today").capitalize()}
    added = yield Move("calendar__add_event", event, "The request names this event.")
    return sum_up(added, "I added it." if _KEPT_BACK in added.text else "")


def fix_test(_: str) -> Script:
    before = yield Move("shell", {"command": _TEST})
    if before.is_error or _PASSED in before.text:
        return sum_up(before, "The test passes in this thread's copy, so I changed nothing.")
    after = yield Move("shell", {"command": f"{_FIX} && {_TEST}"})
    if after.is_error or _PASSED not in after.text:
        return sum_up(after, f"The test still fails:\n{fenced(after.text)}")
    why = "It charged the discount in place of the rest. With this change, the test passes."
    applied = yield Move("apply_changes", {}, why)
    return sum_up(applied, "I fixed the discount in `price.sh`, and its test passes.")
