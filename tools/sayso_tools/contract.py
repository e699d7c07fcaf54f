"""What every tool is, whatever its source."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, Self, get_args

from pydantic_core import to_jsonable_python

from sayso_tools.support.durations import parse_duration
from sayso_tools.support.timing import Timing

Risk = Literal["read", "write", "destructive"]
Arguments = dict[str, Any]
Schema = dict[str, Any]

REDACTED = "[redacted]"
"""What the model sees in place of a secret."""

LEGACY_ENCODING = "windows-1252"
"""What text that is not Unicode is read as, unless the channel names another encoding."""

MAX_FACT_CHARACTERS = 1_000
MAX_FILE_BYTES = 50_000_000
MAX_RESULT_BYTES = 100_000_000
MAX_ROWS = 5_000

EVERYONE = "shared"
"""Stands in the place of a person, as the owner of a connection that an admin has made for all."""

CALLBACK_MARK = "saysocb"
"""Begins every callback's token, so that any replica can redact one without knowing it."""


class ToolError(Exception):
    """The tool failed and changed nothing. The model reads the message."""


class ReportedError(Exception):
    """The other side says that the call failed, which is no promise that nothing changed."""


class ArgumentProblem(NamedTuple):
    path: tuple[str, ...]
    """The argument, and then the part of it. Empty if the problem is no one argument's."""
    message: str

    def __str__(self) -> str:
        return f"{'.'.join(self.path):.100}: {self.message}" if self.path else self.message


class InvalidArguments(ToolError):
    """The problems are kept apart, so that a form can show each beside its input."""

    def __init__(self, problems: Sequence[ArgumentProblem], message: str = "") -> None:
        super().__init__(message or f"Invalid arguments. {'; '.join(map(str, problems))}")
        self.problems = problems

    @classmethod
    def of(cls, argument: str, message: str) -> Self:
        return cls([ArgumentProblem((argument,), message)])


class NoResult(Exception):
    """The tool gave neither a result nor a ToolError, so nothing is known of its effect."""


class StaleApproval(ToolError):
    """What the approver was shown is no longer what would happen."""


class NeedsInput(Exception):
    """Raise before any effect. The tool is called again with the answer in `ctx.answers`."""

    def __init__(self, question: str, options: Sequence[str] = ()) -> None:
        super().__init__(question)
        self.options = list(options)


class NeedsConfirmation(Exception):
    """Raise before any effect. After approval, the tool is called again with `ctx.confirmed`."""


class NeedsSignIn(Exception):
    """Raise before any effect, if the tool's connection was turned away. Its owner is asked to
    connect, and the tool is then called again."""

    def __init__(self, challenge: dict[str, Any] | None = None) -> None:
        """`challenge` is what the server demanded, as JSON. It is stored, and holds no secret."""
        super().__init__("It needs someone to sign in.")
        self.challenge = challenge


class NeedsVisit(Exception):
    """Before any effect, a server wants the person to open a page. It is then called again."""

    def __init__(self, message: str, url: str) -> None:
        super().__init__(message)
        self.url = url
        self.state: Any = None
        """JSON, which comes back as `ctx._visited` once they have been there."""


Pause = NeedsInput | NeedsConfirmation | NeedsSignIn | NeedsVisit
"""What a tool can raise to have its call wait. The agent opens a kind of wait for each."""
PAUSES: tuple[type[Pause], ...] = get_args(Pause)
"""The same, for an `except` clause."""


class Pending(Exception):
    """Raise once a job has been started. The tool is not called again.

    The call ends by a POST to `ctx.callback_url`, by the tool's `poll`, or else after `timeout`
    with an unknown outcome. `state` is stored as JSON, and handed to `poll`.
    """

    def __init__(
        self,
        message: str,
        state: object = None,
        timeout: float | str = "24h",
        poll_every: float | str = "30s",
    ) -> None:
        super().__init__(message)
        self.state = to_jsonable_python(state, inf_nan_mode="null")
        self.timeout, self.poll_every = parse_duration(timeout), parse_duration(poll_every)


class Sleep(Pending):
    """A job that is nothing but its `timeout`, and succeeds then."""


class LostJob(Exception):
    """Raised by a poll: the other side will never say how the job ended."""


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
class Share:
    """A file to post in the thread. Only text can be redacted, so bytes must hold no secret.

    Text under a name that ends in .xlsx is CSV, which is redacted and then made a workbook.
    """

    name: str
    content: str | bytes = field(repr=False)
    title: str = ""


@dataclass(frozen=True)
class Output:
    """A result that is more than text."""

    text: str
    images: Sequence[bytes] = ()
    """For the model, in any format and size."""
    share: Share | None = None
    private: str | None = field(default=None, repr=False)
    """For the run's starter alone."""
    is_public: bool = False
    """It holds nothing from its connection's account, so its owner need not be asked first."""
    for_undo: str | None = field(default=None, repr=False)
    """What the tool's undo is given in place of `text`. It is stored, and never shown.

    If it is empty, over 2 MB, or holds a secret, the call cannot be undone.
    """


class Private:
    """A result that goes by DM to the run's starter alone. The model reads `model_sees`.

    Return it as it is. Inside any other value it shows nothing, and is not delivered.
    """

    def __init__(
        self, text: str, model_sees: str = "A private result went to the starter by DM."
    ) -> None:
        self._output = Output(str(model_sees), private=str(text))

    def __repr__(self) -> str:
        return "Private(…)"

    def as_output(self) -> Output:
        return self._output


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
    schema: Schema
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


class NeedsStep(Exception):
    """A skill has come to a call that is not on record. It is run again once that has settled."""

    def __init__(self, key: str, digest: str, tool: str, arguments: Arguments) -> None:
        super().__init__(key)
        self.key, self.digest, self.tool, self.arguments = key, digest, tool, arguments


class NeedsRows(Exception):
    """`for_each` has selected its rows. `fit` makes arguments of them for the tool's schema."""

    def __init__(self, tool: str, fit: Callable[[Schema], list[Arguments]], warnings: str) -> None:
        super().__init__(tool)
        self.tool, self.fit, self.warnings = tool, fit, warnings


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


@dataclass(frozen=True, kw_only=True)
class ToolContext:
    """Who asked for a call, and where."""

    requester: str
    """The Slack id of the person who started the run. Empty if an app or the config did."""
    channel: str
    """The Slack id of the channel or DM."""
    idempotency_key: str
    """The same for every attempt at this call, and different for every other call."""
    requesters: tuple[str, ...] = ()
    """Everyone who had a hand in asking for this call, the starter first."""
    approvers: tuple[str, ...] = ()
    """Those whose approval, or standing grant, lets it run. Empty if it needed none."""
    thread: str = ""
    """The `ts` of the Slack thread that replies go to."""
    workspace: Path | None = None
    """The folder that this channel's file tools are confined to."""
    answers: tuple[str, ...] = ()
    """The answer to each NeedsInput that this call has raised, in order."""
    confirmed: bool = False
    """Whether this call raised NeedsConfirmation, and that was approved."""
    callback_url: str = field(default="", repr=False)
    """A POST to it ends this call, once it has raised Pending. It is a secret."""
    access_token: str = field(default="", repr=False)
    """That of the tool's connection, if it has one."""
    approved_basis: str = ""
    """The basis of the preview that was approved. A tool checks it as it makes its change."""
    _conversation: str = field(default="", repr=False)
    """The same for all calls of one thread, even in a DM, and for their undos."""
    _visited: Any = field(default=None, repr=False)
    _legacy_encoding: str = field(default=LEGACY_ENCODING, repr=False)
    _host: Host | None = field(default=None, repr=False, compare=False)


def host_of(context: ToolContext) -> Host:
    if context._host is None:
        raise ToolError("This works only in a thread.")
    return context._host


@dataclass(frozen=True)
class Preview:
    """What a call would do, for its approval card."""

    diff: str = ""
    """A diff, or any other text that shows the effect."""
    basis: str = ""
    """A digest of the state that was previewed. If it changes, the approval no longer holds."""


@dataclass(frozen=True, kw_only=True)
class Undoing:
    """How a call of a tool is taken back."""

    run: Callable[[Arguments, str | None, ToolContext], Awaitable[str | Output]]
    """It is given the call's result too, unless its outcome is unknown."""
    preview: Callable[[Arguments, str | None, ToolContext], Awaitable[Preview]] | None = None
    after: Callable[[Arguments, ToolContext], Awaitable[float | None]] | None = None
    """For how many seconds a call's effect is to last."""
    key: Callable[[Arguments, ToolContext], Awaitable[str]] | None = None
    """The same for calls that give one person the same thing."""


@dataclass(frozen=True, kw_only=True)
class Tool:
    name: str
    description: str
    schema: Schema
    risk: Risk
    fingerprint: str
    """A digest of the definition. If it changes, earlier approvals no longer hold."""
    validate: Callable[[Arguments], Arguments]
    """Returns the arguments as they will run, in JSON with defaults filled in, or raises
    ToolError."""
    run: Callable[[Arguments, ToolContext], Awaitable[str | Output]]
    defaults: Callable[[Arguments], Arguments] = lambda _: {}
    """For a tool that is sent only what was given: what its schema says of the rest."""
    title: str = ""
    """What people call it. By default, its name in words."""
    describe: Callable[[Arguments, ToolContext], Awaitable[str]] | None = None
    """One call as a short sentence, for cards, reminders and receipts."""
    described: frozenset[str] = frozenset()
    """The arguments that `describe` reads."""
    preview: Callable[[Arguments, ToolContext], Awaitable[Preview]] | None = None
    poll: Callable[[Arguments, Any, ToolContext], Awaitable[str | Output | None]] | None = None
    """Given the state of a Pending: its result, or None if it is still under way.

    ToolError and ReportedError say that the job failed, and LostJob that nobody will ever know.
    After any other exception it is asked again.
    """
    undo: Undoing | None = None
    connection: str | None = None
    """The name of the sign-in that it acts under."""
    is_personal: bool = False
    """Then that is the starter's own, and otherwise one that an admin has connected for all."""
    client: str | None = None
    """The program whose action it is. That asks, and then acts itself. No model is offered it."""
    returns_private: bool = False
    needs_approval: Callable[[Arguments], bool] | None = None
    """Whether a call with these arguments asks, whatever the tool's mode."""
    targets: tuple[str, ...] = ()
    """The arguments that say who or what is affected."""
    trusted: bool = False
    """No outsider can write to what it returns."""
    for_rules: Callable[[Arguments], Arguments] = lambda arguments: arguments
    """Turns the decimals that JSON holds as text back into numbers."""
    by_name_only: bool = False
    """For a built-in tool that is newer than people's configs: no pattern turns it on, and a
    tool of theirs may take its name."""
    is_skill: bool = False
    """It acts only through inner calls, so it is a read itself, whatever they are."""
    takes_rows: bool = False
    """It is a skill whose inner calls are the rows that it selects."""
    idempotent: bool = False
    timeout: float | None = None


def with_defaults(tool: Tool | None, arguments: Arguments) -> Arguments:
    """A call's arguments as policy sees them."""
    return arguments | tool.defaults(arguments) if tool else arguments
