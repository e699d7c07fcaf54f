"""The pieces of a modal, and what a person entered in them."""

from typing import Any

from sayso_handlers.slack.text.escaping import defuse, shorten
from sayso_handlers.slack.views.blocks import Block, plain

MAX_TYPED = 3_000
MAX_OPTIONS = 100
NOT_A_NUMBER = "Enter a number, such as 12, 12.50 or 1,200."
_INPUT = "value"

Entries = dict[str, Any]
"""By block id: a list of people, whether a box is ticked, or else text, which may be empty."""


class Mistakes(Exception):
    """What to show under each input, by block id."""

    def __init__(self, by_block: dict[str, str]) -> None:
        super().__init__(by_block)
        self.by_block = by_block


def modal(title: str, blocks: list[Block], submit: str = "") -> Block:
    view = {"type": "modal", "title": plain(title), "close": plain("Close"), "blocks": blocks}
    return view | ({"submit": plain(submit)} if submit else {})


def labelled(
    block_id: str, label: str, control: Block, *, hint: str = "", optional: bool = False
) -> Block:
    return {
        "type": "input",
        "block_id": block_id,
        "label": _caption(label, 200),
        "element": control | {"action_id": _INPUT},
        "optional": optional,
    } | ({"hint": _caption(hint, 600)} if hint else {})


def text_box(initial: str = "", *, multiline: bool = False, limit: int | None = None) -> Block:
    box = {"type": "plain_text_input", "multiline": multiline}
    return box | _unless_empty(initial_value=initial, max_length=limit)


def count_box(initial: str = "") -> Block:
    """Not for an amount, since Slack would refuse "$12" and "1,200"."""
    box = {"type": "number_input", "is_decimal_allowed": False}
    return box | _unless_empty(initial_value=initial)


def select(labels: list[str], initial: str = "") -> Block:
    """Each option's value, like `initial`, is its position."""
    options = [_option(label, str(n)) for n, label in enumerate(labels)]
    menu = {"type": "static_select", "options": options}
    return menu | ({"initial_option": options[int(initial)]} if initial else {})


def radios(labels: dict[str, str], initial: str) -> Block:
    """The labels are by value."""
    options = {value: _option(label, value) for value, label in labels.items()}
    group = {"type": "radio_buttons", "options": list(options.values())}
    return group | {"initial_option": options[initial]}


def checkbox(label: str, value: str, *, ticked: bool) -> Block:
    options = [_option(label, value)]
    box = {"type": "checkboxes", "options": options}
    return box | ({"initial_options": options} if ticked else {})


def people(initial: list[str]) -> Block:
    return {"type": "multi_users_select"} | _unless_empty(initial_users=initial)


def about(subject: str, blocks: list[Block]) -> list[Block]:
    """Name the subject in each input's id. In one modal, Slack keeps an input's state for as long
    as its ids stay the same, and would carry it over from one subject to the next."""
    own_id = {"action_id": f"{_INPUT}:{subject}"}
    return [
        block | {"element": block["element"] | own_id} if block["type"] == "input" else block
        for block in blocks
    ]


def entries(view: dict[str, Any]) -> Entries:
    """Of the inputs. Slack also reports the view's other controls."""
    return {
        block_id: _entry(held)
        for block_id, controls in view["state"]["values"].items()
        for action_id, held in controls.items()
        if action_id.partition(":")[0] == _INPUT
    }


def _entry(state: dict[str, Any]) -> object:
    match state["type"]:
        case "checkboxes":
            return bool(state.get("selected_options"))
        case "multi_users_select":
            return state.get("selected_users") or []
    held = state.get("selected_option") or state
    return held.get("value") or held.get("selected_date") or held.get("selected_user") or ""


def _option(label: str, value: str) -> Block:
    return {"text": _caption(label, 75), "value": value}


def _caption(text: str, limit: int) -> Block:
    return plain(shorten(defuse(text), limit - 1) or "(blank)")


def _unless_empty(**fields: object) -> Block:
    """Slack refuses an empty one."""
    return {name: value for name, value in fields.items() if value}
