"""What Slack's client checks before it lets a modal be submitted."""

import re
from decimal import Decimal

from sayso_handlers.standins.values import Json

from .element_schema import MAX_TYPED_TEXT, NUMBER
from .input_state import FIELDS


def complaints(view: Json, state: Json) -> dict[str, str]:
    """A message for each input block that holds something unacceptable."""
    inputs = (block for block in view["blocks"] if block["type"] == "input")
    found = {block["block_id"]: _complaint(block, state[block["block_id"]]) for block in inputs}
    return {id: complaint for id, complaint in found.items() if complaint}


def _complaint(block: Json, state: Json) -> str | None:
    control = block["element"]
    name, _ = FIELDS[control["type"]]
    value = state[control["action_id"]][name]
    if not (value.strip() if isinstance(value, str) else value):
        return None if block.get("optional") else "Please complete this required field."
    if control["type"] == "plain_text_input":
        return _text_complaint(control, value)
    if control["type"] == "number_input":
        return _number_complaint(control, value)
    if (most := control.get("max_selected_items")) and len(value) > most:
        return f"You can select at most {most} items."
    return None


def _text_complaint(control: Json, text: str) -> str | None:
    if len(text) > (most := control.get("max_length", MAX_TYPED_TEXT)):
        return f"Enter at most {most} characters."
    if len(text) < (least := control.get("min_length", 0)):
        return f"Enter at least {least} characters."
    return None


def _number_complaint(control: Json, text: str) -> str | None:
    if not re.fullmatch(NUMBER, text):
        return "Enter a number."
    if "." in text and not control["is_decimal_allowed"]:
        return "Enter a whole number."
    if Decimal(text) < Decimal(least := control.get("min_value", text)):
        return f"Enter a number no less than {least}."
    if Decimal(text) > Decimal(most := control.get("max_value", text)):
        return f"Enter a number no greater than {most}."
    return None
