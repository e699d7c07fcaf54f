"""The loaded settings, and what they come to in one channel."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, cast

from pydantic import Field

from sayso.domain.ids import is_dm
from sayso.redaction import Redactor
from sayso.settings.channel_ids import ids_of
from sayso.settings.conditions import totals_in
from sayso.settings.conduct import Conduct, merged
from sayso.settings.environment import Environment
from sayso.settings.errors import ConfigError, did_you_mean, key_path
from sayso.settings.members import map_members
from sayso.settings.schema import Ceiling, Changes, ConfigFile, Rule, RunningTotal, Scope, Trigger
from sayso.settings.values import Mode
from sayso_tools.connections.config import ConnectionTable
from sayso_tools.contract import LEGACY_ENCODING

SET_IN_SLACK = "Slack"
"""The source of a mode that an admin set there."""

_CHANNEL_ID = re.compile(r"[CGD][A-Z0-9]{2,}")
# No one would choose such a name, so it is an id even if the bot cannot list its channel.
_UNMISTAKABLE_ID = re.compile(r"[CGD]0[A-Z0-9]+", re.IGNORECASE)
_INHERITED = (
    *("workspace", "allow_guests", "users", "quorum", "self_approval", "notify", "web_search"),
    *("approval_timeout", "remind_after", "escalate_after", "escalate_to", "legacy_encoding"),
    "share_personal_results",
)


@dataclass(frozen=True)
class ChannelSettings:
    instructions: str
    workspace: Path | None
    allow_guests: bool
    tool_tables: tuple[tuple[str, Mapping[str, Mode]], ...]
    """Each table that names a tool, most specific first, labelled with its place in the config."""
    conduct: Conduct = field(default_factory=Conduct)
    approvers: tuple[str, ...] = ()
    """People and groups. If nothing names any, whoever started a run decides in it."""
    approvers_from: str | None = None
    require: tuple[tuple[str, ...], ...] = ()
    quorum: int = 1
    self_approval: bool = True
    users: tuple[str, ...] | None = None
    rules: tuple[tuple[str, Rule], ...] = ()
    """In the order that they are tried, each labelled with its place in the config."""
    ceiling: Mapping[str, Ceiling] = field(default_factory=dict)
    totals: Mapping[str, RunningTotal] = field(default_factory=dict)
    enforced_totals: frozenset[str] = frozenset()
    """Those that some rule in any channel reads, apart from shadow rules."""
    web_search: bool = False
    share_personal_results: bool = False
    legacy_encoding: str = LEGACY_ENCODING
    notify: str = "thread"
    approval_timeout: float = 24 * 3600
    remind_after: float | None = None
    escalate_after: float | None = None
    escalate_to: tuple[str, ...] = ()


class Settings(ConfigFile):
    path: Path
    env: Environment
    digest: str = ""
    """Of the file as it was written, apart from its comments and layout."""
    secret_values: tuple[str, ...] = Field(default=(), repr=False)
    dotenv: Mapping[str, str] = Field(default_factory=dict, repr=False)
    new_ids: Mapping[str, str] = Field(default_factory=dict, repr=False)
    """Of channels whose id has changed, by the old one. A server keeps it up to date."""

    def channel(self, channel_id: str, changes: Changes | None = None) -> ChannelSettings:
        # A copy of these settings gets this cache along with the rest, and must not use it.
        owner, known = self.__dict__.get("_known", (None, {}))
        if owner is not self:
            _, known = self.__dict__["_known"] = self, {}
        key = self.kind_of(channel_id, changes), changes is None
        made_for, channel_settings = known.get(key, (None, None))
        if channel_settings is None or made_for != changes:
            made_for, channel_settings = known[key] = changes, self._channel(channel_id, changes)
        return cast(ChannelSettings, channel_settings)

    def kind_of(self, channel_id: str, changes: Changes | None) -> str:
        """The same for all channels, and for all DMs, that have no settings of their own."""
        kind = self.entry_of(channel_id) or ("any DM" if is_dm(channel_id) else "any channel")
        return f"{kind}, as set in {channel_id}" if changes else kind

    def entry_of(self, channel_id: str) -> str | None:
        """Its key under [channels], which may be an id that it had, or will have once shared."""
        if channel_id in self.channels:
            return channel_id
        return next(filter(self.channels.__contains__, ids_of(channel_id, self.new_ids)), None)

    def id_in_rules(self, channel_id: str, rules: Iterable[Rule]) -> str:
        """Of a channel's ids, the one that these rules' conditions know it by."""
        words = {word for rule in rules for word in re.findall(r"\w+", rule.when or "")}
        return next(filter(words.__contains__, ids_of(channel_id, self.new_ids)), channel_id)

    def _channel(self, channel_id: str, changes: Changes | None) -> ChannelSettings:
        scopes: dict[str, Scope] = {}
        if entry := self.entry_of(channel_id):
            scopes[key_path("channels", entry)] = self.channels[entry]
        if is_dm(channel_id):
            scopes["dms"] = self.dms
        scopes["defaults"] = self.defaults
        deciders = next((scope for scope in scopes.values() if scope.names_deciders), Scope())
        if changes:
            scopes = {SET_IN_SLACK: Scope(tools=changes.tools, quorum=changes.quorum), **scopes}
            if changes.approvers is not None:  # Any `require` stands.
                deciders = Scope(approvers=changes.approvers, require=deciders.require)
        instructions = [scope.instructions for scope in reversed(scopes.values())]
        if changes and changes.instructions is not None:
            instructions = [self.defaults.instructions, changes.instructions]
        nearest = {
            key: value
            for scope in reversed(scopes.values())
            for key in _INHERITED
            if (value := getattr(scope, key)) is not None
        }
        unset: dict[str, Any] = {"workspace": self.tools.workspace, "allow_guests": False}
        unset["escalate_to"] = self.agent.escalate_to
        return ChannelSettings(
            instructions="\n\n".join(filter(None, map(str.strip, instructions))),
            tool_tables=tuple((name, scope.tools) for name, scope in scopes.items() if scope.tools),
            conduct=merged([self.agent, *reversed(scopes.values())]),
            approvers=deciders.approvers or (),
            approvers_from=deciders.approvers_from,
            require=deciders.require or (),
            rules=tuple(
                (f"{name}.{key_path('rules', index)}", rule)
                for name, scope in scopes.items()
                for index, rule in enumerate(scope.rules)
            ),
            ceiling=self.ceiling,
            totals=self.totals,
            enforced_totals=frozenset(
                name
                for rule in self.all_rules.values()
                if rule.when and not rule.shadow
                for name in totals_in(rule.when)
            ),
            **(unset | nearest),
        )

    def triggers(self, channel_id: str, app_ids: Collection[str]) -> list[Trigger]:
        triggers = self.channels[entry].triggers if (entry := self.entry_of(channel_id)) else ()
        return [trigger for trigger in triggers if trigger.app in app_ids]

    @property
    def scopes(self) -> dict[str, Scope]:
        """By their places in the config."""
        channels = {key_path("channels", key): scope for key, scope in self.channels.items()}
        return {"defaults": self.defaults, "dms": self.dms, **channels}

    @property
    def sign_ins(self) -> dict[str, ConnectionTable]:
        """Every connection, those of MCP servers too."""
        served = {name: table for name, each in self.mcp.items() if (table := each.connection)}
        return {**served, **self.connections}

    def client_of(self, tool: str) -> str | None:
        """The client whose action this name would be."""
        client, separator, _ = tool.partition("__")
        return client if separator and client in self.clients else None

    def channel_of(self, client: str) -> str:
        written = self.clients[client].channel
        return self.new_ids.get(written, written)

    def asks_elsewhere(self, client: str | None, channel: str) -> bool:
        """Whether a client has another channel. False if only Slack could tell."""
        if client is None:
            return False
        both = {self.channel_of(client), self.new_ids.get(channel, channel)}
        are_apart = len(both) > 1 and all(map(_CHANNEL_ID.fullmatch, both))
        return are_apart or (is_dm(channel) and channel.isupper())

    @property
    def all_rules(self) -> dict[str, Rule]:
        return {
            f"{key}.{key_path('rules', number)}": rule
            for key, scope in self.scopes.items()
            for number, rule in enumerate(scope.rules)
        }

    @property
    def places(self) -> list[str]:
        """A channel for each set of settings: any unnamed one, any DM, and each that is named."""
        return ["", "D0", *self.channels]

    @property
    def members(self) -> set[str]:
        """Every person and group that the config names."""
        return set(self.member_keys())

    def member_keys(self) -> dict[str, str]:
        """Each member, with a key that names it."""
        keys: dict[str, str] = {}
        map_members(self, lambda member, key: keys.setdefault(member, key) and member)
        return keys

    def with_member_ids(self, ids: Mapping[str, str]) -> Self:
        """A copy with ids in place of emails and handles."""
        return map_members(self, lambda member, _: ids.get(member, member))

    @property
    def needs_channel_list(self) -> bool:
        named = [*self.channels, *(client.channel for client in self.clients.values())]
        return not all(map(_CHANNEL_ID.fullmatch, named))

    def with_channel_ids(self, names_by_id: Mapping[str, str]) -> Self:
        """A copy whose channels are all keyed by upper-case id."""
        keys_by_id: dict[str, str] = {}
        for key in self.channels:
            channel_id = self._id_of(key, names_by_id, key_path("channels", key))
            if (earlier := keys_by_id.setdefault(channel_id, key)) != key:
                raise self.error(
                    key_path("channels", key),
                    f"{key_path('channels', earlier)} is the same channel. Merge the two entries.",
                )
        channels = {channel_id: self.channels[key] for channel_id, key in keys_by_id.items()}
        clients = {}
        for name, client in self.clients.items():
            its = self._id_of(client.channel, names_by_id, key_path("clients", name, "channel"))
            clients[name] = client.model_copy(update={"channel": its})
        return self.model_copy(update={"channels": channels, "clients": clients})

    def error(self, key: str, problem: str) -> ConfigError:
        """An error to raise for a mistake that shows only after loading."""
        return ConfigError(Redactor(self.secret_values).text(f"{self.path}: {key}: {problem}"))

    def _id_of(self, channel: str, names_by_id: Mapping[str, str], key: str) -> str:
        ids_by_name = {name.lower(): channel_id for channel_id, name in names_by_id.items()}
        written = channel.strip()
        name = written.removeprefix("#").lower()
        if written in names_by_id:
            return written
        if name in ids_by_name:
            return ids_by_name[name]
        if (
            written.upper() in names_by_id
            or _CHANNEL_ID.fullmatch(written)
            or _UNMISTAKABLE_ID.fullmatch(written)
        ):
            return written.upper()
        advice = did_you_mean(
            f"#{name}",
            [f"#{known}" for known in ids_by_name],
            otherwise="If it is private, invite the bot first, or give its id in upper case.",
        )
        raise self.error(key, f"the bot sees no such channel. {advice}")
