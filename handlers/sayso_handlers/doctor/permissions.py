"""What the policy comes to in one place. The doctor and `sayso tools` read it only through this."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from sayso.agent.definition.definition import Definition
from sayso.facade.policy import (
    NO_APPROVER,
    STARTER,
    Approvers,
    Gate,
    Terms,
    asks_for_some,
    terms_for,
)
from sayso.settings import ChannelSettings, Mode
from sayso.settings.errors import key_path
from sayso.settings.model import SET_IN_SLACK
from sayso_handlers.doctor.places import Place
from sayso_tools.contract import Tool

Effect = Literal["off", "asks", "runs"]

_EFFECTS: dict[Gate, Effect] = {Gate.REFUSE: "off", Gate.ASK: "asks", Gate.RUN: "runs"}


@dataclass(frozen=True)
class Permission:
    tool: Tool
    terms: Terms
    rule: str | None = None
    """The rule that a call has to match to get these terms."""
    is_for_anyone: bool = True

    @property
    def effect(self) -> Effect:
        return _EFFECTS[self.terms.gate]

    @property
    def may_ask(self) -> bool:
        """Whether the tool itself, or `guarded`, makes some of its calls ask."""
        return self.effect == "runs" and asks_for_some(self.tool, self.terms)

    @property
    def needs_approvers(self) -> bool:
        """Whether its mode raises cards: for every call, or on `guarded` for some."""
        is_guarded = self.terms.setting.mode is Mode.GUARDED
        return self.effect == "asks" or (is_guarded and self.may_ask)

    @property
    def falls_to_starter(self) -> bool:
        """Whether a card of it would be for whoever starts a run."""
        return any(panel.members == (STARTER,) for panel in self.terms.approvers.panels)

    @property
    def lacks_approvers(self) -> bool:
        """Whether it asks, and nobody is named to decide."""
        return self.terms.refusal == NO_APPROVER or (self.needs_approvers and self.falls_to_starter)

    @property
    def origin(self) -> str:
        source, entry = self.terms.setting.source, self.terms.setting.entry
        if entry is None:
            return source or "nothing names it"
        if source == SET_IN_SLACK:
            return f"{key_path(entry)}, set in Slack"
        return f"{source}.{key_path(entry) if source == 'ceiling' else key_path('tools', entry)}"


def permissions_in(definition: Definition, place: Place) -> list[Permission]:
    """Each tool's terms, as far as they are known without a call."""
    return [
        Permission(tool, definition.terms(place.channel, name, place.changes))
        for name, tool in sorted(definition.tools.items())
        if place.has(tool)
    ]


def possible_permissions(definition: Definition, place: Place) -> Iterator[Permission]:
    """All the terms that a call could get, whichever rule it matches."""
    is_open = definition.settings.channel(place.channel, place.changes).users is None
    for name, tool in sorted(definition.tools.items()):
        if not place.has(tool):
            continue
        for key, rule, terms in definition.terms_by_rule(place.channel, name, place.changes):
            is_for_anyone = is_open and not tool.client and (rule is None or rule.users is None)
            yield Permission(tool, terms, key, is_for_anyone)


def tools_on(definition: Definition, place: Place) -> list[Tool]:
    """Those that are on for at least some calls."""
    return [each.tool for each in possible_permissions(definition, place) if each.effect != "off"]


def usual_approvers(channel_settings: ChannelSettings) -> Approvers:
    """Who would decide on a tool that no rule or ceiling names, even if none asks yet."""
    plain = replace(channel_settings, tool_tables=(("", {"*": Mode.ASK}),), rules=(), ceiling={})
    return terms_for(plain, "any", "write").approvers
