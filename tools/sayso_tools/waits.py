"""What a tool raises to have its call wait: for a person, for a job, or for calls of its own."""

from collections.abc import Callable, Sequence
from typing import Any, get_args

from pydantic_core import to_jsonable_python

from sayso_tools.contract import Arguments, Schema
from sayso_tools.support.durations import parse_duration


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
