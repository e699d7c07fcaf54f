"""What built-in tools and skills may ask of their thread, and the values that pass between them.

The agent provides it, in `agent/hosts`. A tool gets it from `contract.host_of`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol

from sayso_tools.support.timing import Timing

MAX_FACT_CHARACTERS = 1_000


@dataclass(frozen=True)
class Dataset:
    """A table or a text that is kept out of the prompt."""

    body: bytes = field(repr=False)
    layout: str
    """How to read the body. It is stored, so every later release must understand it."""
    summary: str
    """For the model: the size, the shape and a preview."""
    suffix: str = ""
    """Tells it from others that came from the same file, as a sheet's name does."""


@dataclass(frozen=True)
class Media:
    """An image or a PDF that the model API accepts as it is."""

    media_type: str
    data: bytes = field(repr=False)
    pages: int = 1


@dataclass(frozen=True)
class ChannelMessage:
    ts: str
    at: datetime
    author: str
    text: str
    replies: int = 0


@dataclass(frozen=True)
class JudgmentRequest:
    name: str
    question: str
    facts: str
    schema: dict[str, Any]
    model: str | None
    read: Callable[[str], object]
    """Raises ValueError for an answer that does not fit."""


@dataclass(frozen=True)
class SkillStep:
    """A call or judgment of a skill, as it is on record."""

    key: str
    digest: str
    outcome: str
    text: str


@dataclass(frozen=True)
class ActionQuery:
    """Which of a channel's past calls are wanted. None stands for any."""

    tool: str | None
    person: str | None
    outcome: str | None
    seconds: float | None
    limit: int


class ScheduleKeeper(Protocol):
    async def requesters_zone(self) -> str: ...

    async def check(self, timing: Timing) -> None:
        """Raises ToolError if such a schedule could not be created."""

    async def create(self, prompt: str, timing: Timing) -> str: ...

    async def listing(self) -> list[str]: ...

    async def cancel(self, name: str, *, for_real: bool = True) -> str:
        """Returns what it was."""


class Knowledge(Protocol):
    async def check_room(self) -> None: ...

    async def add(self, text: str) -> str: ...

    async def describe(self, name: str) -> str: ...

    async def remove(self, name: str) -> None: ...

    async def search(self, words: str) -> list[str]: ...


class Host(Protocol):
    """What built-in tools may ask of the thread that they run in. Each may raise ToolError."""

    @property
    def schedules(self) -> ScheduleKeeper: ...

    @property
    def knowledge(self) -> Knowledge: ...

    async def result_names(self) -> list[str]: ...

    async def result(self, name: str) -> Dataset: ...

    async def recent_messages(self, limit: int, thread: str | None = None) -> list[ChannelMessage]:
        """The latest at the channel's top level, or in one of its threads, oldest first."""

    async def past_actions(self, query: ActionQuery) -> list[dict[str, Any]]:
        """A row for each call in this channel, the latest first."""

    async def ask(self, question: str, options: Sequence[str] = ()) -> str | None:
        """Wait for the words of a requester, off the call's clock. None if nobody answers."""

    def report_progress(self, words: str) -> None:
        """Show how far the call has come, and start its timeout again."""

    async def judge(self, request: JudgmentRequest) -> str:
        """A model's answer, in JSON that fits the request."""

    async def steps(self) -> list[SkillStep]: ...

    async def keep_judgment(self, step: SkillStep, name: str) -> None: ...
