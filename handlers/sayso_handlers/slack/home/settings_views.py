"""How the settings modal looks: a channel's settings, and a form for each."""

from sayso.facade.admin import Administration, ChannelOverrides
from sayso.settings import Mode
from sayso_handlers.slack.home import wording
from sayso_handlers.slack.home.pieces import (
    DIVIDER,
    Position,
    channel_picker,
    pager,
    row,
    search_box,
    step,
    warning,
)
from sayso_handlers.slack.views import controls
from sayso_handlers.slack.views.blocks import Block, actions, button, context, place, section
from sayso_handlers.slack.views.controls import MAX_TYPED, Entries, labelled, modal

RESET = "reset"

_TOOLS_PER_PAGE = 20
_MODES = {
    Mode.OFF.value: "off: never runs",
    Mode.ASK.value: "ask: always asks first",
    Mode.AUTO.value: "auto: asks first unless it only reads",
    Mode.GUARDED.value: "guarded: asks if an outsider may have steered it",
    Mode.ALLOW.value: "allow: runs without asking",
    RESET: "Whatever the config says",
}


class SettingsPosition(Position, frozen=True):
    form: str = ""
    tool: str = ""
    version: int = 0
    """Of the settings that the form was drawn from."""


def chooser() -> Block:
    about = section("Choose a channel to see its tools, approvers and instructions.")
    return step("admin", "Channel settings", SettingsPosition(), [about, _picker("")])


def settings(
    admin: Administration, at: SettingsPosition, stored: ChannelOverrides, note: str = ""
) -> Block:
    definition, channel, changes = admin.definition, at.channel, stored.changes
    names = wording.matching(definition, at.query)
    first = at.page * _TOOLS_PER_PAGE
    shown = names[first : first + _TOOLS_PER_PAGE]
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
        search_box("Find a tool", at),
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
    return step("admin", "Channel settings", at.but(form="", tool=""), blocks, "Search")


def form(
    admin: Administration,
    at: SettingsPosition,
    stored: ChannelOverrides,
    values: Entries,
    problem: str = "",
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
    return step("admin", f"Change the {at.form}", at.but(version=stored.version), blocks, "Save")


def refusal(markup: str) -> Block:
    return modal("Channel settings", warning(markup))


def _picker(channel: str) -> Block:
    return actions([channel_picker("admin:channel", channel)]) | {"block_id": "channel"}


def _mode_inputs(values: Entries) -> list[Block]:
    hint = "The config's ceiling and rules still apply."
    return [labelled("mode", "Mode", controls.radios(_MODES, values["mode"]), hint=hint)]


def _approver_inputs(values: Entries) -> list[Block]:
    people, groups = controls.people(values["people"]), controls.text_box(values["groups"])
    quorum = controls.count_box(values["quorum"])
    quorum |= {"min_value": "1", "max_value": "100"}
    return [
        _optional("people", "People", people, "With no people and no groups, the config decides."),
        _optional("groups", "User groups", groups, "Handles, such as: @finance @oncall"),
        _optional(
            "quorum", "Quorum", quorum, "How many must approve. If empty, the config decides."
        ),
    ]


def _instruction_inputs(values: Entries) -> list[Block]:
    initial = values["text"] if len(values["text"]) <= MAX_TYPED else ""
    text = controls.text_box(initial, multiline=True, limit=MAX_TYPED)
    reset = controls.checkbox("Discard this text and use the config's", RESET, ticked=values[RESET])
    hint = "These replace the channel's own. Those under [defaults] still come first."
    return [_optional("text", "Instructions", text, hint), _optional(RESET, "Reset", reset)]


def _optional(block_id: str, label: str, control: Block, hint: str = "") -> Block:
    return labelled(block_id, label, control, hint=hint, optional=True)
