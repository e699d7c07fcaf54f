"""Every key of sayso.toml, with its default. A new key needs only a field here."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from sayso.settings.conduct import Conduct, Pattern
from sayso.settings.prices import Price
from sayso.settings.provider import Provider
from sayso.settings.values import (
    AnyCaseMode,
    Condition,
    Count,
    CountFromZero,
    Expression,
    Folder,
    Members,
    Mode,
    OneOrMore,
    VariableName,
)
from sayso_tools.builtin.shell.config import ShellConfig
from sayso_tools.builtin.web.config import Fetch
from sayso_tools.connections.config import ConnectionTables
from sayso_tools.contract import Risk
from sayso_tools.declared.config import CommandTool, HttpTool
from sayso_tools.mcp.config import McpServers
from sayso_tools.support.config import Seconds, Table, Text, well_named
from sayso_tools.support.encodings import check_legacy
from sayso_tools.support.timing import check_cron, check_zone


class AgentTable(Conduct):
    tool_timeout: Seconds = 30.0
    escalate_to: Members = ()


class Limits(Table):
    messages_per_minute: Count = 60
    concurrent_runs: Count = 64
    lease: Seconds = 15.0
    drain: Seconds = 45.0
    slack_outage: Seconds = 900.0
    model_retries: CountFromZero = 5
    calls_per_reply: Count = 32
    argument_bytes: Count = 300_000
    argument_depth: Count = 32
    schedule_interval: Annotated[Seconds, Field(ge=60)] = 60.0
    schedule_grace: Seconds = 3600.0
    schedules_per_channel: Count = 25
    facts_per_channel: Count = 1_000
    knowledge_characters: Count = 8_000


class Retention(Table):
    """How long each is kept. Unset, it is kept for good."""

    transcripts: Seconds | None = None
    files: Seconds | None = None
    audit: Seconds | None = None


class Override(Table):
    """Takes the place of what a tool's source says of it."""

    timeout: Seconds | None = None
    risk: Risk | None = None
    idempotent: bool | None = None
    targets: Annotated[tuple[Text, ...], OneOrMore] | None = None
    trusted: bool | None = None


class Tools(Table):
    python: Annotated[tuple[Text, ...], OneOrMore] = ()
    workspace: Folder | None = None
    http: Mapping[str, HttpTool] = Field(default_factory=dict)
    command: Mapping[str, CommandTool] = Field(default_factory=dict)
    fetch: Fetch = Fetch()
    shell: ShellConfig = ShellConfig()
    override: Mapping[str, Override] = Field(default_factory=dict)


class Signing(Table):
    """Who decides on a card."""

    approvers: Members | None = None
    approvers_from: Text | None = None
    require: tuple[Annotated[Members, Field(min_length=1)], ...] | None = None
    quorum: Count | None = None
    self_approval: bool | None = None

    @property
    def names_deciders(self) -> bool:
        return (self.approvers, self.approvers_from, self.require) != (None, None, None)


class RunningTotal(Table):
    """A sum or a count of calls, across threads, channels and replicas."""

    tool: Text
    sum: Expression | None = None
    per: Expression | None = None
    window: Seconds


def _total_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError("use only letters, digits and _ in its name, so that a rule can read it")
    return name


class Rule(Signing):
    name: Annotated[Text, Field(max_length=80)] | None = None
    reason: Annotated[Text, Field(max_length=300)] | None = None
    shadow: bool = False
    tool: Text
    when: Condition | None = None
    mode: AnyCaseMode | None = None
    users: Members | None = None
    approval_timeout: Seconds | None = None


class Ceiling(Signing):
    mode: AnyCaseMode = Mode.ASK

    @model_validator(mode="before")
    @classmethod
    def _a_mode_alone(cls, value: object) -> object:
        return {"mode": value} if isinstance(value, str) else value


class Scope(Signing, Conduct):
    """[defaults], [dms] or one of [channels]. An unset key is left to the wider scope."""

    instructions: str = ""
    tools: Mapping[str, AnyCaseMode] = Field(default_factory=dict)
    workspace: Folder | None = None
    legacy_encoding: Annotated[Text, AfterValidator(check_legacy)] | None = None
    allow_guests: bool | None = None
    web_search: bool | None = None
    share_personal_results: bool | None = None
    users: Members | None = None
    rules: tuple[Rule, ...] = ()
    notify: Literal["thread", "dm"] | None = None
    approval_timeout: Seconds | None = None
    remind_after: Seconds | None = None
    escalate_after: Seconds | None = None
    escalate_to: Members | None = None


class SuggestedPrompt(Table):
    title: Text
    message: Text


class DmsTable(Scope):
    suggested_prompts: Annotated[tuple[SuggestedPrompt, ...], Field(max_length=4)] = ()


def _people_only(members: tuple[str, ...]) -> tuple[str, ...]:
    if any(member.startswith(("S", "@")) for member in members):
        raise ValueError("name people here, not a group")
    return members


def _app_id(written: object) -> str:
    # Any app can post under any name, so a name would prove nothing.
    text = str(written).strip()
    if not re.fullmatch(r"[ABUW][A-Z0-9]*\d[A-Z0-9]*", text.upper()):
        raise ValueError('expected the id of an app or its bot, such as "A012AB3CD", not its name')
    return text.upper()


class DeclaredSchedule(Table):
    prompt: Text
    cron: Annotated[str, AfterValidator(check_cron)]
    timezone: Annotated[str, AfterValidator(check_zone)] = "UTC"
    on_behalf_of: Annotated[Members, AfterValidator(_people_only)] = ()


class Trigger(Table):
    """An app whose posts start a run."""

    app: Annotated[str, BeforeValidator(_app_id)]
    instructions: Text
    max_per_hour: Count = 10
    match: Pattern | None = None
    key: Pattern | None = None
    repeat_window: Seconds = 3600.0


class ChannelTable(Scope):
    schedules: Mapping[str, DeclaredSchedule] = Field(default_factory=dict)
    triggers: tuple[Trigger, ...] = ()


class Changes(Table):
    """What admins have set for one channel from inside Slack. It is stored in the database."""

    tools: Mapping[str, AnyCaseMode] = Field(default_factory=dict)
    approvers: Members | None = None
    quorum: Count | None = None
    instructions: str | None = None


def _client_token(token: str) -> str:
    if not re.fullmatch(r"[!-~]{16,}", token):
        raise ValueError(
            "expected 16 or more characters, without spaces. `openssl rand -hex 32` makes one"
        )
    return token


class ClientTable(Table):
    """Another program, which asks for approvals."""

    token: Annotated[
        tuple[Annotated[Text, AfterValidator(_client_token)], ...],
        OneOrMore,
        Field(min_length=1, repr=False),
    ]
    channel: Text
    consume_within: Seconds = 600.0
    report_within: Seconds = 3600.0
    requests_per_minute: Count = 600
    max_open: Count = 50


ClientTables = Annotated[
    Mapping[str, ClientTable], AfterValidator(lambda it: well_named(it, "client", longest=40))
]


def _base_url(written: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", written):
        raise ValueError('expected an address, such as "https://sayso.example.com"')
    return written.rstrip("/")


class ConfigFile(Table):
    admins: Members = ()
    secrets: Annotated[tuple[VariableName, ...], OneOrMore] = ()
    public_url: Annotated[Text, AfterValidator(_base_url)] | None = None
    agent: AgentTable = AgentTable()
    provider: Provider = Provider()
    prices: Mapping[str, Price] = Field(default_factory=dict)
    limits: Limits = Limits()
    retention: Retention = Retention()
    tools: Tools = Tools()
    mcp: McpServers = Field(default_factory=dict)
    connections: ConnectionTables = Field(default_factory=dict)
    clients: ClientTables = Field(default_factory=dict)
    ceiling: Mapping[str, Ceiling] = Field(default_factory=dict)
    totals: Mapping[Annotated[str, AfterValidator(_total_name)], RunningTotal] = Field(
        default_factory=dict
    )
    defaults: Scope = Scope()
    dms: DmsTable = DmsTable()
    channels: Mapping[str, ChannelTable] = Field(default_factory=dict)
