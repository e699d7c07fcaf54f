"""Running tool code, outside any transaction. Whatever it does, it ends or it pauses."""

import asyncio
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import structlog

from sayso.agent.execution.results import ResultSaver, SavedResult
from sayso.domain.transitions import CallState
from sayso.redaction import Redactor
from sayso.store.engine.database import StoreError
from sayso.store.lanes.leases import LeaseLost
from sayso_tools.contract import (
    Arguments,
    NoResult,
    Output,
    Preview,
    ReportedError,
    StaleApproval,
    Tool,
    ToolContext,
    ToolError,
)
from sayso_tools.python import decorator
from sayso_tools.support import calling, side_loop
from sayso_tools.support.durations import duration_in_words
from sayso_tools.waits import PAUSES, LostJob, NeedsRows, NeedsStep, Pause, Pending

log = structlog.get_logger()

T = TypeVar("T")

_LONGEST_ERROR = 24_000
_TRACEBACK = 8_000
_LONGEST_LINE = 2_000
_LONGEST_FOR_UNDO = 2_000_000
_MOST_TIMEOUTS = 20  # How many times its timeout a call may take while it reports progress.
_MEANT = (
    *(ToolError, ReportedError, LostJob, LeaseLost, StoreError),
    *(NeedsStep, NeedsRows, Pending, *PAUSES),
)
_REPORTED = "The server reported an error."
_MAY_HAVE_ACTED = (
    " Unless its words rule that out, the call may still have had an effect, so check before you "
    "repeat it. An unchanged repeat needs approval."
)


@dataclass(frozen=True)
class Launch:
    """All that running or previewing one call takes."""

    call_id: str
    tool: Tool
    arguments: Arguments
    context: ToolContext
    timeout: float
    is_step: bool = False
    """Its result goes to a skill's code, and not to the model."""


@dataclass(frozen=True)
class Outcome:
    state: CallState
    text: str
    traceback: str = ""
    saved: SavedResult = field(default_factory=SavedResult)
    may_have_acted: bool = False
    """A write has failed, but with no promise that it changed nothing."""
    private: str | None = field(default=None, repr=False)
    """For the starter alone."""
    is_public: bool = False
    for_undo: str | None = None
    """What its tool's undo is to be given. None if it cannot be undone."""


@dataclass(frozen=True)
class Lifetime:
    """For how long a call's effect is to last, and what it shares with overlapping calls."""

    seconds: float | None = None
    key: str | None = None


class CallClock:
    """A call's time limit, which stands still while the call waits for a person."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._spare = seconds * (_MOST_TIMEOUTS - 1)
        self._was_extended = False
        self._waited = 0.0
        self._turn = asyncio.Lock()
        self._deadline: asyncio.Timeout | None = None

    async def wait_for(self, task: asyncio.Future[Any]) -> None:
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._seconds) as self._deadline:
                    await asyncio.wait([task])
        finally:
            self._deadline = None

    def extend(self) -> None:
        """Start the time again, as far as the limit on the whole call allows."""
        deadline = self._deadline
        if deadline and not deadline.expired() and (due := deadline.when()) is not None:
            more = min(asyncio.get_running_loop().time() + self._seconds - due, self._spare)
            self._spare, self._was_extended = self._spare - more, True
            deadline.reschedule(due + more)

    def why_it_ran_out(self) -> str:
        if self._spare <= 0:
            most = duration_in_words(self._seconds * _MOST_TIMEOUTS)
            return f"It reported progress, but did not finish within {most}."
        if self._was_extended:
            return f"It reported no more progress for {duration_in_words(self._seconds)}."
        return f"It did not finish within {duration_in_words(self._seconds)}."

    @asynccontextmanager
    async def stopped(self) -> AsyncIterator[float]:
        """Yields how long it has stood still before."""
        now = asyncio.get_running_loop().time
        async with self._turn:
            if self._deadline is None or self._deadline.expired():
                raise ToolError("The call has ended.")
            since, due = now(), self._deadline.when() or 0
            self._deadline.reschedule(None)
            try:
                yield self._waited
            finally:
                self._waited += now() - since
                if self._deadline:
                    self._deadline.reschedule(due + now() - since)


class Executor:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor

    async def describe(self, launch: Launch, clock: CallClock) -> str | Outcome:
        """Empty if the tool does not describe itself, and an Outcome if the call cannot work."""
        line = await self._ask(launch, launch.tool.describe, clock) or ""
        return line if isinstance(line, Outcome) else self._redactor.text(line)[:_LONGEST_LINE]

    async def preview(self, launch: Launch, clock: CallClock) -> Preview | Outcome:
        shown = await self._ask(launch, launch.tool.preview, clock) or Preview()
        if isinstance(shown, Outcome):
            return shown
        return replace(shown, diff=self._redactor.text(shown.diff))

    async def lifetime(self, launch: Launch, clock: CallClock) -> Lifetime | Outcome:
        undo = launch.tool.undo
        seconds = await self._ask(launch, undo.after if undo else None, clock)
        if seconds is None or isinstance(seconds, Outcome):
            return seconds or Lifetime()
        key = await self._ask(launch, undo.key if undo else None, clock)
        return key if isinstance(key, Outcome) else Lifetime(seconds, key)

    async def _ask(
        self,
        launch: Launch,
        part: Callable[[Arguments, ToolContext], Awaitable[T]] | None,
        clock: CallClock,
    ) -> T | Outcome | None:
        try:
            return (
                await _guarded(launch, part(launch.arguments, launch.context), clock)
                if part
                else None
            )
        except (ToolError, NoResult, Pending, *PAUSES) as error:
            return self._outcome(CallState.FAILED, str(error))

    async def run(
        self, launch: Launch, work: Awaitable[str | Output], clock: CallClock, saver: ResultSaver
    ) -> Outcome | Pause | Pending:
        """Raises NeedsStep or NeedsRows if the tool is one that acts through inner calls."""
        is_read = launch.tool.risk == "read"
        try:
            result = await _guarded(launch, work, clock)
        except (Pending, *PAUSES) as pause:
            return pause
        except StaleApproval as error:
            return self._outcome(CallState.REFUSED, str(error))
        except ToolError as error:
            return self._outcome(CallState.FAILED, str(error))
        except ReportedError as error:
            caveat = "" if is_read else _MAY_HAVE_ACTED
            outcome = self._outcome(CallState.FAILED, f"{_REPORTED}{caveat}\n{error}")
            return replace(outcome, may_have_acted=not is_read)
        except (NoResult, LostJob) as error:
            outcome = self._outcome(CallState.FAILED if is_read else CallState.UNKNOWN, str(error))
            trace = _traceback(error.__cause__) if error.__cause__ else ""
            return replace(outcome, traceback=self._redactor.text(trace)[-_TRACEBACK:])
        return await self.succeeded(launch, result, saver)

    async def poll(
        self, launch: Launch, state: object, clock: CallClock, saver: ResultSaver
    ) -> Outcome | None:
        """None if the job has not ended, or there is no telling just now."""
        is_write = launch.tool.risk != "read"
        if launch.tool.poll is None:
            return None
        try:
            asking = launch.tool.poll(launch.arguments, deepcopy(state), launch.context)
            result = await _guarded(launch, asking, clock)
        except (ToolError, ReportedError) as error:
            return self.failed_job(str(error), is_write=is_write)
        except LostJob as error:
            return self._outcome(CallState.UNKNOWN if is_write else CallState.FAILED, str(error))
        except (NoResult, Pending, *PAUSES) as error:
            log.warning("a poll gave no answer", tool=launch.tool.name, detail=str(error))
            return None
        return None if result is None else await self.succeeded(launch, result, saver)

    def failed_job(self, said: str, *, is_write: bool) -> Outcome:
        """It may have got halfway."""
        caveat = _MAY_HAVE_ACTED if is_write else ""
        outcome = self._outcome(CallState.FAILED, f"The job failed.{caveat}\n{said}")
        return replace(outcome, may_have_acted=is_write)

    async def succeeded(
        self, launch: Launch | None, result: str | Output, saver: ResultSaver
    ) -> Outcome:
        """A job can outlast its tool, and then there is no launch."""
        output = Output(result) if isinstance(result, str) else result
        try:
            saved = await saver.result(output, whole=bool(launch and launch.is_step))
        except ToolError as error:
            if launch and launch.tool.risk == "read":
                return self._outcome(CallState.FAILED, f"{error} Ask for less.")
            return self._outcome(CallState.SUCCEEDED, f"It ran, but its result is lost. {error}")
        for_undo = self._for_undo(output) if launch and launch.tool.undo else None
        private = None if output.private is None else self._redactor.text(output.private)
        return Outcome(
            CallState.SUCCEEDED,
            saved.text,
            saved=saved,
            private=private,
            is_public=output.is_public,
            for_undo=for_undo,
        )

    def _for_undo(self, output: Output) -> str | None:
        kept = output.text if output.for_undo is None else output.for_undo
        if len(kept) > _LONGEST_FOR_UNDO:
            return None
        clean = self._redactor.text(kept)
        # What a tool keeps on purpose must come back exactly.
        return clean if output.for_undo is None or (kept and clean == kept) else None

    def _outcome(self, state: CallState, text: str) -> Outcome:
        text = self._redactor.text(text)  # First, since a cut could leave half a secret.
        if (extra := len(text) - _LONGEST_ERROR) > 0:
            half = _LONGEST_ERROR // 2
            text = f"{text[:half]}\n[Cut: {extra:,} characters.]\n{text[-half:]}"
        return Outcome(state, text)


async def _guarded(launch: Launch, work: Awaitable[T], clock: CallClock) -> T:
    # A task of its own, so that a tool which ignores or raises a cancellation affects only itself.
    task = asyncio.ensure_future(work)
    try:
        await clock.wait_for(task)
    finally:
        finished = not task.cancel()
    if not finished:
        raise NoResult(clock.why_it_ran_out())
    try:
        return task.result()
    except NoResult as error:
        raise error from None  # It says what went wrong, and its traceback would not.
    except _MEANT:
        raise
    except (Exception, asyncio.CancelledError) as error:
        log.exception("tool raised", tool=launch.tool.name, call=launch.call_id)
        said = calling.message_of(error)
        raise NoResult(f"It raised {type(error).__name__}.\n{said}".strip()) from error


def _traceback(error: BaseException) -> str:
    """From the tool's own code down. How Sayso called it is of no help to its author."""
    frames = error.__traceback__
    while frames and frames.tb_next and _is_ours(frames.tb_frame.f_globals.get("__name__", "")):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


def _is_ours(module: str) -> bool:
    return module in (__name__, decorator.__name__, calling.__name__, side_loop.__name__)
