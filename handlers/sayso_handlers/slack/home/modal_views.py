"""How the admin modal looks: a channel's settings, and a form for each."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from sayso.admin import Administration, Stored
from sayso.settings import Mode
from sayso_handlers.slack.blocks import Block, actions, context, place, plain, section
from sayso_handlers.slack.home import wording
from sayso_handlers.slack.home.pieces import (
    DIVIDER,
    button,
    channel_picker,
    field,
    modal,
    pager,
    row,
    warning,
)

MAX_TEXT = 3_000
RESET = "reset"

Values = Mapping[str, Any]
"""What a form's inputs hold, by block id."""

_TOOLS_PER_PAGE = 20
_MODES = {
    Mode.OFF.value: "off: never runs",
    Mode.ASK.value: "ask: always asks first",
    Mode.AUTO.value: "auto: asks first unless it only reads",
    Mode.ALLOW.value: "allow: runs without asking",
    RESET: "Whatever the config says",
}


class Position(BaseModel, frozen=True):
    """Where an admin is. It travels in the view, so any replica can take the next step."""

    channel: str = ""
    query: str = ""
    page: int = 0
    form: str = ""
    tool: str = ""
    version: int = 0
    """Of the settings that the form was drawn from."""

    def but(self, **changes: object) -> "Position":
        return self.model_copy(update=changes)


def chooser() -> Block:
    about = section("Choose a channel to see its tools, approvers and instructions.")
    return _view("Channel settings", Position(), [about, _picker("")])


def settings(admin: Administration, at: Position, stored: Stored, note: str = "") -> Block:
    definition, channel, changes = admin.definition, at.channel, stored.changes
    names = wording.matching(definition, at.query)
    first = at.page * _TOOLS_PER_PAGE
    shown = names[first : first + _TOOLS_PER_PAGE]
    search = {"type": "plain_text_input", "initial_value": at.query, "max_length": 100}
    blocks = [
        *([section(note)] if note else []),
        _picker(channel),
        row(
            "approvers",
            wording.approvers(definition, channel, changes),
            button("Change approvers", "admin:form", "approvers"),
        ),
        row(
            "instructions",
            wording.instructions(changes, admin.own_instructions(channel)),
            button("Change instructions", "admin:form", "instructions"),
        ),
        *wording.last_change(stored),
        DIVIDER,
        field("search", "Find a tool", search),
        context(
            f"Tools {first + 1} to {first + len(shown)} of {len(names)}" if shown else "No tools."
        ),
        *(
            row(
                f"tool:{name}",
                wording.tool_in_full(definition, channel, changes, name),
                button("Change", "admin:tool", name),
            )
            for name in shown
        ),
        *pager("admin:page", at.page, _TOOLS_PER_PAGE, len(names)),
    ]
    return _view("Channel settings", at.but(form="", tool=""), blocks) | {"submit": plain("Search")}


def form(
    admin: Administration, at: Position, stored: Stored, values: Values, problem: str = ""
) -> Block:
    """It says how things stand, above inputs that hold `values`."""
    definition, channel, changes = admin.definition, at.channel, stored.changes
    if at.form == "mode":
        now = wording.tool_in_full(definition, channel, changes, at.tool)
        inputs = _mode_inputs(values)
    elif at.form == "approvers":
        now, inputs = wording.approvers(definition, channel, changes), _approver_inputs(values)
    else:
        now = wording.instructions(changes, admin.own_instructions(channel))
        inputs = _instruction_inputs(values)
    back = row("now", f"Now, in {place(channel)}:\n{now}", button("Back", "admin:back"))
    blocks = [*warning(problem), back, *inputs]
    view = _view(f"Change the {at.form}", at.but(version=stored.version), blocks)
    return view | {"submit": plain("Save")}


def refusal(markup: str) -> Block:
    return modal("Channel settings", warning(markup))


def entered(view: dict[str, Any]) -> Values:
    inputs = ((block, held.get("value")) for block, held in view["state"]["values"].items())
    return {block: _plain_value(held) for block, held in inputs if held}


def _plain_value(held: dict[str, Any]) -> object:
    match held["type"]:
        case "radio_buttons":
            return (held.get("selected_option") or {}).get("value")
        case "checkboxes":
            return bool(held.get("selected_options"))
        case "multi_users_select":
            return held.get("selected_users") or []
    return held.get("value") or ""


def _view(title: str, at: Position, blocks: list[Block]) -> Block:
    return modal(title, blocks) | {"callback_id": "admin", "private_metadata": at.model_dump_json()}


def _picker(channel: str) -> Block:
    return actions([channel_picker("admin:channel", channel)]) | {"block_id": "channel"}


def _option(value: str, label: str) -> Block:
    return {"text": plain(label), "value": value}


def _mode_inputs(values: Values) -> list[Block]:
    options = {value: _option(value, label) for value, label in _MODES.items()}
    radios: Block = {"type": "radio_buttons", "options": list(options.values())}
    radios["initial_option"] = options[values["mode"]]
    hint = "The config's ceiling and rules still apply."
    return [field("mode", "Mode", radios, hint) | {"optional": False}]


def _approver_inputs(values: Values) -> list[Block]:
    people = {"type": "multi_users_select", "initial_users": values["people"]}
    groups = {"type": "plain_text_input", "initial_value": values["groups"]}
    quorum = {"type": "number_input", "initial_value": values["quorum"]}
    quorum |= {"is_decimal_allowed": False, "min_value": "1", "max_value": "100"}
    return [
        field("people", "People", people, "With no people and no groups, the config decides."),
        field("groups", "User groups", groups, "Handles, such as: @finance @oncall"),
        field("quorum", "Quorum", quorum, "How many must approve. If empty, the config decides."),
    ]


def _instruction_inputs(values: Values) -> list[Block]:
    text = {"type": "plain_text_input", "multiline": True, "max_length": MAX_TEXT}
    text["initial_value"] = values["text"] if len(values["text"]) <= MAX_TEXT else ""
    option = _option(RESET, "Discard this text and use the config's")
    reset: Block = {"type": "checkboxes", "options": [option]}
    reset["initial_options"] = [option] if values[RESET] else []
    hint = "These replace the channel's own. Those under [defaults] still come first."
    return [field("text", "Instructions", text, hint), field(RESET, "Reset", reset)]
