"""What admins have defined, as it applies to one channel."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sayso.agent.control import CONTROL_TOOLS
from sayso.agent.prompt import render_prefix
from sayso.authority.modes import Setting, find_mode
from sayso.redaction import Redactor
from sayso.settings import Mode, Settings
from sayso.store.tables import Prefix
from sayso_tools.contract import Tool
from sayso_tools.files import FILE_TOOL_NAMES


@dataclass(frozen=True)
class Definition:
    settings: Settings
    tools: Mapping[str, Tool]
    _prefixes: dict[str, Prefix] = field(default_factory=dict)

    def setting(self, channel: str, tool: str) -> Setting:
        here = self.settings.channel(channel)
        if tool not in self.tools:
            return Setting(Mode.OFF)
        if tool in FILE_TOOL_NAMES and here.workspace is None:
            return Setting(Mode.OFF, "no workspace")
        return find_mode(here.tool_tables, tool)

    def mode(self, channel: str, tool: str) -> Mode:
        return self.setting(channel, tool).mode

    def offered(self, channel: str, name: str) -> Tool | None:
        if name in CONTROL_TOOLS:
            return CONTROL_TOOLS[name]
        return None if self.mode(channel, name) is Mode.OFF else self.tools[name]

    def actions(self, channel: str) -> list[Tool]:
        """The tools that are on in a channel, apart from the loop's own."""
        return [tool for name in sorted(self.tools) if (tool := self.offered(channel, name))]

    def prefix(self, channel: str) -> Prefix:
        if channel not in self._prefixes:
            self._prefixes[channel] = render_prefix(
                self.settings.agent.goal,
                self.settings.channel(channel).instructions,
                [*CONTROL_TOOLS.values(), *self.actions(channel)],
                Redactor(self.settings.secret_values),
            )
        return self._prefixes[channel]


def how_to_turn_tools_on(channel: str) -> str:
    table = "dms" if channel.startswith("D") else f"channels.{channel}"
    return (
        "I have no tools here yet, so I can only talk. An admin can turn one on by adding "
        f'`tools = {{ NAME = "auto" }}` under `[{table}]` in `sayso.toml` and restarting me. '
        "`sayso tools` lists the names."
    )
