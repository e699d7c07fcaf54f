"""What admins have defined, as it applies to one channel."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property

from sayso.agent.definition.catalog import ToolCatalog, are_too_many
from sayso.agent.definition.loop_tools import LOOP_TOOLS
from sayso.agent.definition.prompt import as_listed, introduced, render_prefix
from sayso.authority.cases import Case
from sayso.authority.modes import Gate, Setting
from sayso.authority.rules import rules_for
from sayso.authority.terms import Terms, for_any_call, terms_for
from sayso.domain import callbacks
from sayso.domain.arguments import texts_in
from sayso.domain.ids import is_dm
from sayso.domain.messages import RenderedPrefix
from sayso.redaction import Redactor
from sayso.settings import Changes, Conduct, Mode, Settings
from sayso.settings.schema import Rule
from sayso.store.tables import Origin
from sayso_tools.contract import Arguments, Tool, with_defaults

_NEEDS_A_PERSON = "create_schedule"


@dataclass(frozen=True)
class Offering:
    """What the model is given in a channel."""

    prefix: RenderedPrefix
    catalog: ToolCatalog | None
    """The tools that the prefix leaves out, if they are too many for it."""
    has_actions: bool


@dataclass
class Definition:
    """Wherever it is taken, `changes` is what admins have set for that channel in Slack."""

    settings: Settings
    tools: Mapping[str, Tool]
    troubles: Mapping[str, str] = field(default_factory=dict)
    """Why each MCP server that is out of order is so, by its name."""
    flaws: Sequence[str] = ()
    """What is wrong with the lists of MCP servers that work, such as a tool that is left out."""
    listening_at: str = ""
    """This process's own address, once it has one."""
    _offerings: dict[tuple[str, bool], tuple[Changes | None, Offering]] = field(
        default_factory=dict
    )

    def update(self, tools: Mapping[str, Tool], troubles: Mapping[str, str]) -> None:
        """MCP servers come and go, and change their tools."""
        vars(self).update(tools=tools, troubles=troubles, _offerings={})

    def adopt(self, settings: Settings, tools: Mapping[str, Tool]) -> None:
        """A reload. It is one step, so that a snapshot has all of it or none."""
        vars(self).update(settings=settings, tools=tools, _offerings={})

    def snapshot(self) -> "Definition":
        """For a transaction, which runs on another thread and must not see it change."""
        return copy(self)

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor(self.settings.secret_values)

    @property
    def public_url(self) -> str:
        return self.settings.public_url or self.listening_at

    def callback_url(self, token: str) -> str:
        return f"{self.public_url}{callbacks.PATH}/{token}"

    def conduct(self, channel: str) -> Conduct:
        return self.settings.channel(channel).conduct

    def tool(self, name: str) -> Tool | None:
        return LOOP_TOOLS.get(name) or self.tools.get(name)

    def is_out_of_order(self, tool: str) -> bool:
        return any(tool.startswith(f"{server}__") for server in self.troubles)

    def forbids(self, channel: str, tool: str, arguments: Arguments) -> bool:
        """Whether the call is against the channel's safety rules."""
        if not (conduct := self.conduct(channel)).forbid:
            return False
        return conduct.forbids(tool, *texts_in(with_defaults(self.tools.get(tool), arguments)))

    def terms(
        self, channel: str, tool: str, changes: Changes | None = None, case: Case | None = None
    ) -> Terms:
        if tool not in self.tools:
            is_down = self.is_out_of_order(tool)
            why = "The tool's server is out of order." if is_down else "The tool no longer exists."
            return Terms(Gate.REFUSE, Setting(Mode.OFF), refusal=why)
        found = self.tools[tool]
        if self.settings.asks_elsewhere(found.client, channel):
            why = f"{found.client} is set to ask in another channel."
            return Terms(Gate.REFUSE, Setting(Mode.OFF), refusal=why)
        if case and _insists_on_asking(found, case):
            case = replace(case, must_ask=True)
        channel_settings = self.settings.channel(channel, changes)
        if case:
            rules = [rule for _, rule in rules_for(channel_settings, tool, shadows=True)]
            case = replace(
                case,
                channel=self.settings.id_in_rules(case.channel, rules),
                arguments=found.for_rules({**case.arguments}),
                origin=Origin.CLIENT if found.client else case.origin,
                targets=found.targets,
                is_personal=found.is_personal,
                is_private=found.returns_private,
                vets_itself=bool(found.needs_approval),
            )
        terms = terms_for(channel_settings, tool, found.risk, case, by_name_only=found.by_name_only)
        return terms if case else for_any_call(found, terms)

    def terms_by_rule(
        self, channel: str, tool: str, changes: Changes | None = None
    ) -> Iterator[tuple[str | None, Rule | None, Terms]]:
        """All the terms that a call could get, each with the rule that it would have to match."""
        found, channel_settings = self.tools[tool], self.settings.channel(channel, changes)
        for key, rule in rules_for(channel_settings, tool):
            certain = rule.model_copy(update={"when": None})
            matched = replace(channel_settings, rules=((key, certain),))
            terms = terms_for(matched, tool, found.risk, by_name_only=found.by_name_only)
            yield key, rule, for_any_call(found, terms)
            if rule.when is None:
                return
        yield None, None, self.terms(channel, tool, changes)

    def turned_on(self, channel: str, changes: Changes | None = None) -> list[str]:
        """The names of the tools, and of clients' actions, that are on in a channel."""
        terms = {name: self.terms(channel, name, changes) for name in sorted(self.tools)}
        return [name for name, its in terms.items() if its.gate is not Gate.REFUSE]

    def offered(self, channel: str, name: str, changes: Changes | None = None) -> Tool | None:
        if name in LOOP_TOOLS:
            return LOOP_TOOLS[name]
        is_on = self.terms(channel, name, changes).gate is not Gate.REFUSE
        return self.tools[name] if is_on and not self.tools[name].client else None

    def actions(self, channel: str, changes: Changes | None = None) -> list[Tool]:
        """The tools that are on in a channel, apart from the loop's own."""
        return [
            tool for name in sorted(self.tools) if (tool := self.offered(channel, name, changes))
        ]

    def ruled_out(self, channel: str) -> set[str]:
        """The tools that are not offered because a rule refuses every call of them."""
        if not any(
            rule.mode is Mode.OFF and not rule.when
            for _, rule in self.settings.channel(channel).rules
        ):
            return set()
        terms = {name: self.terms(channel, name) for name in self.tools}
        return {name for name, its in terms.items() if its.match and its.gate is Gate.REFUSE}

    def offering(self, channel: str, changes: Changes | None, *, is_attended: bool) -> Offering:
        """A run is attended if a person started it."""
        key = self.settings.kind_of(channel, changes), is_attended
        made_for, offering = self._offerings.get(key, (None, None))
        if offering is None or made_for != changes:
            offering = self._make_offering(channel, changes, is_attended)
            self._offerings[key] = changes, offering
        return offering

    def _make_offering(self, channel: str, changes: Changes | None, is_attended: bool) -> Offering:
        channel_settings = self.settings.channel(channel, changes)
        by_text = channel_settings.conduct.finish == "text"
        own = [tool for name, tool in LOOP_TOOLS.items() if not (by_text and name == "done")]
        actions = [
            introduced(tool, self.terms(channel, tool.name, changes))
            for tool in self.actions(channel, changes)
            if is_attended or tool.name != _NEEDS_A_PERSON
        ]
        catalog = None
        if are_too_many(listed := self.redactor.value([*map(as_listed, actions)])):
            catalog = ToolCatalog(listed, self.settings.mcp, taken=self.tools)
        tools = [*own, catalog.finder, catalog.bridge] if catalog else [*own, *actions]
        prefix = render_prefix(channel_settings, self.settings.limits, tools, self.redactor)
        return Offering(prefix, catalog, has_actions=bool(actions))


def _insists_on_asking(tool: Tool, case: Case) -> bool:
    if tool.needs_approval and tool.needs_approval(deepcopy({**case.arguments})):
        return True
    return tool.always_asks


NO_TOOLS = (
    "I have no tools here yet, so I can only talk. An admin can turn some on: `/sayso tools` shows "
    "them how."
)


def how_to_turn_tools_on(channel: str) -> str:
    """For admins."""
    table = "dms" if is_dm(channel) else f"channels.{channel}"
    return (
        "I have no tools here yet, so I can only talk. Turn one on with `/sayso tool NAME auto`, "
        f'or with `tools = {{ NAME = "auto" }}` under `[{table}]` in `sayso.toml`.'
    )
