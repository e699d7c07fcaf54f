"""What every tool is, whatever its source: how it fails, what it returns and what it is told."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from sayso_tools.host import Host

Risk = Literal["read", "write", "destructive"]
Arguments = dict[str, Any]
Schema = dict[str, Any]

REDACTED = "[redacted]"
"""What the model sees in place of a secret."""

LEGACY_ENCODING = "windows-1252"
"""What text that is not Unicode is read as, unless the channel names another encoding."""

MAX_FILE_BYTES = 50_000_000
MAX_RESULT_BYTES = 100_000_000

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
    always_asks: bool = False
    """Whether every call asks, whatever the tool's mode."""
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
