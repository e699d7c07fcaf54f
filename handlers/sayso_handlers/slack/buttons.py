"""What each button carries, and the click that it comes back as.

Buttons stay in Slack for ever, so these ids and values keep their meaning in every release.
"""

from typing import Any

from sayso.inputs import Choice, Continue, Decision, Stop
from sayso_handlers.slack.blocks import Block, plain


def _button(label: str, action: str, value: str, style: str | None = None) -> Block:
    button = {"type": "button", "text": plain(label), "action_id": action, "value": value}
    return button | ({"style": style} if style else {})


def decision(wait_id: str, revision: int) -> list[Block]:
    value = f"{wait_id}:{revision}"
    return [
        _button("Approve", "approve", value, "primary"),
        _button("Deny", "deny", value, "danger"),
    ]


def choices(wait_id: str, labels: list[str]) -> list[Block]:
    return [_button(label, f"choose:{n}", f"{wait_id}:{n}") for n, label in enumerate(labels)]


def radios(wait_id: str, labels: list[str]) -> list[Block]:
    options = [{"text": plain(label), "value": f"{wait_id}:{n}"} for n, label in enumerate(labels)]
    return [{"type": "radio_buttons", "action_id": "choose", "options": options}]


def stop(run_id: str) -> list[Block]:
    return [_button("Stop", "stop", run_id)]


def proceed(wait_id: str) -> list[Block]:
    return [_button("Continue", "continue", wait_id, "primary")]


def read_click(
    action: dict[str, Any], user: str, thread_ts: str | None
) -> Decision | Choice | Continue | Stop | None:
    """None if it is no button of ours."""
    value = (action.get("selected_option") or action).get("value") or ""
    target, _, number = value.partition(":")
    if not (target.isascii() and target.isalnum()):
        return None
    who: dict[str, Any] = {"user": user, "thread_ts": thread_ts}
    match action.get("action_id", "").partition(":")[0]:
        case "approve" | "deny" as verb if number.isdecimal():
            return Decision(wait_id=target, revision=int(number), approve=verb == "approve", **who)
        case "choose" if number.isdecimal():
            return Choice(wait_id=target, option=int(number), **who)
        case "continue":
            return Continue(wait_id=target, **who)
        case "stop":
            return Stop(run_id=target, **who)
    return None
