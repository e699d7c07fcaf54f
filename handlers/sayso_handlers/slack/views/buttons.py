"""What each button carries, and what a click on it comes back as.

Buttons stay in Slack for ever, so these ids and values keep their meaning in every release.
"""

import re
from dataclasses import dataclass
from typing import Any, Literal

from sayso.domain.inputs import (
    AnyClick,
    Choice,
    Click,
    Continue,
    Decision,
    Form,
    OutcomeCheck,
    Stop,
    UndoClick,
)
from sayso.domain.notices import ApprovalRequest
from sayso_handlers.slack.text.escaping import clip, defuse, shorten
from sayso_handlers.slack.views.blocks import Block, button, plain

TICK = "tick"
"""A checkbox, which says nothing until Submit is clicked."""
MENU = "more"
"""Each of its options has a verb before its value, and does what a button with that id would."""
LINK = "link"
"""A button that opens a page. Slack reports the click too, and there is nothing to do."""
CARDS_PER_BUTTON = 50
"""As many as a button's value can name."""

_TARGET = re.compile(r"([A-Za-z0-9]+)(?::([0-9]{1,9}))?")
_DECISIONS: dict[str, dict[str, Any]] = {
    "approve": {"approve": True},
    "deny": {"approve": False},
    "approve_thread": {"approve": True, "grant": "thread"},
    "approve_hour": {"approve": True, "grant": "hour"},
    "approve_ordinary": {"approve": True, "leaves_out_exceptions": True},
    "approve_all": {"approve": True, "in_bulk": True},
    "deny_all": {"approve": False, "in_bulk": True},
}


@dataclass(frozen=True)
class Opener:
    """A button that opens a modal."""

    modal: Literal["edit", "deny_with_reason", "answer", "details"]
    wait_id: str
    revision: int | None


def decision(wait_id: str, revision: int) -> list[Block]:
    value = f"{wait_id}:{revision}"
    return [
        button("Approve", "approve", value, "primary"),
        button("Deny", "deny", value, "danger"),
    ]


def card(notice: ApprovalRequest) -> list[Block]:
    value = f"{notice.wait_id}:{notice.revision}"
    others = [("deny_with_reason", "Deny with a reason", "Tell me why. Everyone here sees it.")]
    if notice.grantable:
        title = shorten(defuse(notice.tool_title or notice.tool), 18)
        later = f"Also allows any later “{title}”, with any values,"
        others.append(("approve_thread", "Approve for this thread", f"{later} in this thread"))
        others.append(("approve_hour", "Approve for an hour", f"{later} in this channel"))
    others.append(("details", "Show details", "Every value, and the tool's name"))
    options = [
        {"text": plain(label), "description": plain(clip(meaning, 75)), "value": f"{verb} {value}"}
        for verb, label, meaning in others
    ]
    menu = {"type": "overflow", "action_id": MENU, "options": options}
    edit = [button("Edit", "edit", value)] if notice.arguments and not notice.is_fixed else []
    approve, deny = decision(notice.wait_id, notice.revision)
    has_choice = notice.rows and notice.rows.has_exceptions and not notice.leaves_out_exceptions
    fewer = [button("Leave out exceptions", "approve_ordinary", value)] if has_choice else []
    return [approve, *fewer, deny, *edit, menu]


def details(wait_id: str, revision: int) -> Block:
    return button("Details", "details", f"{wait_id}:{revision}")


def outcome_check(call_id: str) -> list[Block]:
    return [
        button("It happened", "happened", call_id),
        button("It didn't", "did_not_happen", call_id),
    ]


def to_page(label: str, url: str, name: str = "") -> Block:
    return button(label, f"{LINK}:{name}", style="primary") | {"url": url}


def is_idle(action: dict[str, Any]) -> bool:
    return _read(action)[0] in (TICK, LINK)


def undo(call_id: str) -> Block:
    return button("Undo", "undo", call_id)


def overdue(call_id: str, failures: int) -> list[Block]:
    again = button("Try again", "undo", f"{call_id}:{failures}")
    return [again, button("I have undone it", "undone", call_id)]


def bulk(cards: list[tuple[str, int]], which: str) -> list[Block]:
    value = ",".join(f"{wait_id}:{revision}" for wait_id, revision in cards)
    return [
        button(f"Approve {which}", "approve_all", value, "primary"),
        button(f"Deny {which}", "deny_all", value, "danger"),
    ]


def choices(wait_id: str, labels: list[str]) -> list[Block]:
    return [button(label, f"choose:{n}", f"{wait_id}:{n}") for n, label in enumerate(labels)]


def radios(wait_id: str, labels: list[str]) -> list[Block]:
    options = [{"text": plain(label), "value": f"{wait_id}:{n}"} for n, label in enumerate(labels)]
    return [{"type": "radio_buttons", "action_id": "choose", "options": options}]


def checkboxes(labels: list[str]) -> list[Block]:
    options = [{"text": plain(label), "value": str(n)} for n, label in enumerate(labels)]
    return [{"type": "checkboxes", "action_id": TICK, "options": options}]


def submit(wait_id: str) -> list[Block]:
    return [button("Submit", "submit_ticks", wait_id, "primary")]


def answer(wait_id: str) -> list[Block]:
    return [button("Answer", "answer", wait_id, "primary")]


def stop(run_id: str) -> list[Block]:
    return [button("Stop", "stop", run_id)]


def proceed(wait_id: str, label: str) -> list[Block]:
    return [button(label, "continue", wait_id, "primary")]


def read_opener(action: dict[str, Any]) -> Opener | None:
    match _read(action):
        case "edit" | "deny_with_reason" | "answer" | "details" as modal, [(wait_id, revision)]:
            return Opener(modal, wait_id, revision)
    return None


def read_clicks(action: dict[str, Any], state: dict[str, Any], clicker: Click) -> list[AnyClick]:
    """Empty if it is no button of ours. `state` is what the message's other controls hold."""
    who = clicker.model_dump()
    match _read(action):
        case verb, targets if verb in _DECISIONS:
            return [
                Decision(wait_id=wait_id, revision=revision, **_DECISIONS[verb], **who)
                for wait_id, revision in targets
                if revision is not None
            ]
        case "choose", [(wait_id, int(option))]:
            return [Choice(wait_id=wait_id, option=option, **who)]
        case "submit_ticks", [(wait_id, _)]:
            return [Form(wait_id=wait_id, options=_ticked(state), **who)]
        case "continue", [(wait_id, _)]:
            return [Continue(wait_id=wait_id, **who)]
        case "happened" | "did_not_happen" as verb, [(call_id, _)]:
            return [OutcomeCheck(call_id=call_id, happened=verb == "happened", **who)]
        case "undo" | "undone" as verb, [(call_id, failures)]:
            return [UndoClick(call_id=call_id, by_hand=verb == "undone", failures=failures, **who)]
        case "stop", [(run_id, _)]:
            return [Stop(run_id=run_id, **who)]
    return []


def _read(action: dict[str, Any]) -> tuple[str, list[tuple[str, int | None]]]:
    """Its verb, and each id that it names, with its number if it has one."""
    verb = action.get("action_id", "").partition(":")[0]
    value = (action.get("selected_option") or action).get("value") or ""
    if verb == MENU:
        verb, _, value = value.partition(" ")
    found = filter(None, map(_TARGET.fullmatch, value.split(",")))
    return verb, [(each[1], int(each[2]) if each[2] else None) for each in found]


def _ticked(state: dict[str, Any]) -> list[int]:
    return sorted(
        int(option["value"])
        for block in state.get("values", {}).values()
        for option in block.get(TICK, {}).get("selected_options") or []
    )
