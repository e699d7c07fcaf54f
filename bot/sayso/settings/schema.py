"""Every key of sayso.toml, with its default. A new key needs only a field here."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from sayso.settings.values import (
    AnyCaseMode,
    Count,
    CountFromZero,
    Folder,
    Members,
    OneOrMore,
    Seconds,
    Text,
    VariableName,
)


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


class Agent(Table):
    goal: Text = "Help the team finish what it asks for, safely."
    model: Text = "claude-sonnet-5-6"
    max_turns: Count = 10
    tool_timeout: Seconds = 30.0


class Limits(Table):
    messages_per_minute: Count = 60
    concurrent_runs: Count = 64
    lease: Seconds = 15.0
    model_retries: CountFromZero = 5
    calls_per_reply: Count = 32
    argument_bytes: Count = 300_000
    argument_depth: Count = 32


class Tools(Table):
    python: Annotated[tuple[Text, ...], OneOrMore] = ()
    workspace: Folder | None = None


class Scope(Table):
    """[defaults], [dms] or one of [channels]. None leaves the choice to the wider scope."""

    instructions: str = ""
    tools: Mapping[str, AnyCaseMode] = Field(default_factory=dict)
    workspace: Folder | None = None
    allow_guests: bool | None = None
    approvers: Members | None = None
    quorum: Count | None = None
    self_approval: bool | None = None


class ConfigFile(Table):
    admins: Members = ()
    secrets: Annotated[tuple[VariableName, ...], OneOrMore] = ()
    agent: Agent = Agent()
    limits: Limits = Limits()
    tools: Tools = Tools()
    defaults: Scope = Scope()
    dms: Scope = Scope()
    channels: Mapping[str, Scope] = Field(default_factory=dict)
