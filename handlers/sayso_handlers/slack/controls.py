"""The pieces of a modal, and what a person entered in them."""

from typing import Any

from sayso_handlers.slack.blocks import Block, plain
from sayso_handlers.slack.escaping import defuse, shorten

MAX_TYPED = 3_000
MAX_OPTIONS = 100

Entries = dict[str, str]
"""By block id. An input that was left empty holds an empty string."""


class Mistakes(Exception):
    """What to show under each input, by block id."""

    def __init__(self, by_block: dict[str, str]) -> None:
        super().__init__(by_block)
        self.by_block = by_block


def modal(title: str, blocks: list[Block], submit: str | None = None) -> Block:
    view = {"type": "modal", "title": plain(title), "blocks": blocks}
    return view | ({"submit": plain(submit)} if submit else {})


def labelled(
    block_id: str, label: str, control: Block, *, hint: str = "", optional: bool = False
) -> Block:
    return {
        "type": "input",
        "block_id": block_id,
        "label": _caption(label, 200),
        "element": control | {"action_id": "value"},
        "optional": optional,
    } | ({"hint": _caption(hint, 600)} if hint else {})


def text_box(initial: str = "", *, multiline: bool = False) -> Block:
    return {"type": "plain_text_input", "multiline": multiline} | _initially(initial)


def number_box(initial: str = "", *, whole: bool = False) -> Block:
    return {"type": "number_input", "is_decimal_allowed": not whole} | _initially(initial)


def select(labels: list[str], initial: str = "") -> Block:
    """Each option's value, like `initial`, is its position."""
    options = [{"text": _caption(label, 75), "value": str(n)} for n, label in enumerate(labels)]
    menu = {"type": "static_select", "options": options}
    return menu | ({"initial_option": options[int(initial)]} if initial else {})


def entries(view: dict[str, Any]) -> Entries:
    values = view["state"]["values"]
    return {block_id: _entry(controls["value"]) for block_id, controls in values.items()}


def _entry(state: dict[str, Any]) -> str:
    held = state.get("selected_option") or state
    return held.get("value") or held.get("selected_date") or held.get("selected_user") or ""


def _caption(text: str, limit: int) -> Block:
    return plain(shorten(defuse(text), limit - 1) or "(blank)")


def _initially(value: str) -> Block:
    return {"initial_value": value} if value else {}
