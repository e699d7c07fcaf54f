"""A channel's effective settings, and the source of each, in words."""

from sayso.agent.definition.definition import NO_TOOLS, Definition, how_to_turn_tools_on
from sayso.domain.descriptions import title_of
from sayso.facade.admin import ChannelOverrides
from sayso.facade.policy import NEEDS_ITS_NAME, NO_APPROVER, Gate, Panel, Terms, asks_for_some
from sayso.settings import Changes
from sayso.settings.model import SET_IN_SLACK
from sayso_handlers.slack.text.escaping import chunks, mrkdwn, shorten
from sayso_handlers.slack.views.blocks import Block, action, code, context, mention, section, when

HELP = (
    "Mention me in a channel or send me a DM. I ask when I lack a fact, and wait for approval "
    "wherever your admins require it.\n"
    "• `/sayso tools` lists what I may do in a channel, and `/sayso status` what I am doing.\n"
    "• `/sayso schedules` lists a channel's schedules. Add `pause`, `resume` or `delete` and an "
    "id to change one.\n"
    "• `/sayso why` says why my latest calls ran, asked or were refused.\n"
    "• `/sayso usage` shows what was spent. My Home tab also has what I remember.\n"
    "• In a thread, `!stop` stops me and `!status` says where I am.\n"
    "• In a DM, `!new` starts afresh."
)
ADMIN_HELP = (
    "• `/sayso config` shows a channel's settings, and where each comes from.\n"
    "• `/sayso tool NAME MODE` sets a tool to `off`, `ask`, `auto`, `guarded` or `allow` "
    "there. `reset` goes back to the config.\n"
    "• `/sayso pause` and `/sayso resume` stop and start me in every channel.\n"
    "• `/sayso reload` applies what has changed in `sayso.toml`."
)

_GATES = {Gate.REFUSE: "off", Gate.ASK: "asks first", Gate.RUN: "runs without asking"}
_MAX_SECTIONS = 4  # As much text as one message holds.
_MAX_PANELS = 4
_MAX_FLAWS = 5


def matching(definition: Definition, query: str) -> list[str]:
    names = {name: f"{name} {title_of(tool)}".lower() for name, tool in definition.tools.items()}
    return sorted(name for name in names if query.lower() in names[name])


def tool_list(
    definition: Definition, channel: str, changes: Changes, query: str = "", *, is_admin: bool
) -> list[Block]:
    """Admins also get the sources, and the tools that are off."""
    terms = {
        name: definition.terms(channel, name, changes)
        for name in matching(definition, query)
        if not definition.settings.asks_elsewhere(definition.tools[name].client, channel)
    }
    on = [name for name in terms if terms[name].gate is not Gate.REFUSE]
    off = [name for name in terms if terms[name].gate is Gate.REFUSE]
    nothing = f"No tool that is on here matches {code(query)}."
    lines = [
        f":warning: The {code(server)} server is out of order"
        + (f": {code(why, 500)}" if is_admin else ", so its tools may be missing.")
        for server, why in definition.troubles.items()
    ]
    if is_admin:
        lines += [f":warning: {code(flaw, 500)}" for flaw in definition.flaws[:_MAX_FLAWS]]
    if not on:
        advice = how_to_turn_tools_on(channel) if is_admin else NO_TOOLS
        lines.append(nothing if query else mrkdwn(advice))
    for name in on + off if is_admin else on:
        if is_admin:
            source = _source(terms[name], changes, name)
            lines.append(f"{_headline(definition, name, terms[name])} · {source}")
        else:
            title = action(title_of(definition.tools[name]), 80)
            lines.append(f"{title} · {_gate(definition, name, terms[name])}")
    parts = chunks("\n".join(lines), 2_900)
    blocks = [section(part) for part in parts[:_MAX_SECTIONS]]
    if left_out := "".join(parts[_MAX_SECTIONS:]).splitlines():
        blocks.append(context(f"And {len(left_out)} more. `/sayso tools WORD` narrows the list."))
    return blocks


def tool_in_full(definition: Definition, channel: str, changes: Changes, name: str) -> str:
    if name not in definition.tools:
        return f"{code(name)} no longer exists."
    terms = definition.terms(channel, name, changes)
    if definition.settings.asks_elsewhere(definition.tools[name].client, channel):
        return f"That has no effect here, since {mrkdwn(terms.refusal)}"
    text = f"{_headline(definition, name, terms)}\n{_source(terms, changes, name)}"
    if terms.gate is Gate.ASK:
        text += f" · decided by {_panels(terms.approvers.panels)}"
    return text


def approvers(definition: Definition, channel: str, changes: Changes) -> str:
    channel_settings = definition.settings.channel(channel, changes)
    pool = (*channel_settings.approvers, *filter(None, [channel_settings.approvers_from]))
    panels = [Panel(members) for members in (pool, *channel_settings.require) if members]
    who = _panels(panels) or "whoever starts a run"
    return (
        f"*Approvers:* {who} · {_origin(changes.approvers)}\n"
        f"*Quorum:* {channel_settings.quorum} · {_origin(changes.quorum)}"
        + ("" if channel_settings.self_approval else "\nNobody may approve what they asked for.")
    )


def instructions(changes: Changes, from_config: str) -> str:
    text = from_config if changes.instructions is None else changes.instructions
    return (
        f"*Instructions:* {code(text, 300) if text else 'none'} · {_origin(changes.instructions)}"
    )


def last_change(stored: ChannelOverrides) -> list[Block]:
    if not (stored.changed_by and stored.changed_at):
        return []
    return [context(f"Last changed by {mention(stored.changed_by)}, {when(stored.changed_at)}.")]


def _headline(definition: Definition, name: str, terms: Terms) -> str:
    return f"{code(name)} · {definition.tools[name].risk} · {_gate(definition, name, terms)}"


def _gate(definition: Definition, name: str, terms: Terms) -> str:
    varies = ", unless a rule applies" if terms.depends_on_call else ""
    if terms.gate is Gate.RUN and asks_for_some(definition.tools[name], terms):
        varies += ", though some calls ask"
    return _GATES[terms.gate] + varies


def _source(terms: Terms, changes: Changes, name: str) -> str:
    setting, wanted = terms.setting, changes.tools.get(name)
    if setting.source is None:
        return "the config does not name it"
    if terms.refusal == NO_APPROVER:
        return f"*{setting.mode}*, but no approver is named"
    if setting.source == NEEDS_ITS_NAME:
        return "no pattern turns it on: give its exact name a mode"
    if setting.source == SET_IN_SLACK:
        return f"*{setting.mode}*, set in Slack"
    entry = f" ({code(setting.entry)})" if setting.entry not in (None, name) else ""
    if setting.source == "ceiling":
        text = f":lock: held at *{setting.mode}* by the ceiling{entry}"
    elif setting.source == "no workspace":
        text = ":lock: there is no workspace for it"
    elif setting.entry is None:
        text = f"*{setting.mode}*, by the rule {code(setting.source)}"
    else:
        text = f"*{setting.mode}*, from {code(setting.source)}{entry}"
    return text + (f", though set to {wanted} in Slack" if wanted else "")


def _origin(change: object) -> str:
    return "from the config" if change is None else "set in Slack"


def _panels(panels: list[Panel]) -> str:
    shown = [_panel(panel) for panel in panels[:_MAX_PANELS]]
    return "; and ".join([*shown, "others"] if len(panels) > _MAX_PANELS else shown)


def _panel(panel: Panel) -> str:
    # The starter and a function's name stand among the ids.
    ids = [member for member in panel.members if member.isalnum() and member.isupper()]
    others = [mrkdwn(shorten(member, 80)) for member in panel.members if member not in ids]
    who = ", ".join(filter(None, [mention(*ids), *others]))
    return who if panel.quorum == 1 else f"{panel.quorum} of {who}"
