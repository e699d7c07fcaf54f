"""Running tool code, outside any transaction. Whatever a tool does, the result is an Outcome."""

import asyncio
import traceback
from collections.abc import Awaitable
from dataclasses import dataclass, replace
from typing import TypeVar

import structlog

from sayso.redaction import Redactor
from sayso.transitions import CallState
from sayso_tools.contract import (
    Arguments,
    NeedsConfirmation,
    NeedsInput,
    Preview,
    StaleApproval,
    Tool,
    ToolContext,
    ToolError,
)

log = structlog.get_logger()

T = TypeVar("T")

MAX_RESULT_CHARACTERS = 30_000
_TRACEBACK = 8_000


@dataclass(frozen=True)
class Job:
    """All that running or previewing one call takes."""

    call_id: str
    tool: Tool
    arguments: Arguments
    context: ToolContext
    timeout: float


@dataclass(frozen=True)
class Outcome:
    state: CallState
    text: str
    traceback: str = ""


@dataclass(frozen=True)
class Pause:
    """The tool did nothing, and wants an answer or a confirmation first."""

    text: str
    options: list[str] | None
    """None for a confirmation."""


class _NoResult(Exception):
    """The tool gave neither a result nor a ToolError, so nothing is known of its effect."""


class Executor:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor

    async def preview(self, job: Job) -> Preview | Outcome | None:
        """None if the tool has no preview, and an Outcome if the call cannot work."""
        if job.tool.preview is None:
            return None
        try:
            shown = await _guarded(job, job.tool.preview(job.arguments, job.context))
        except (ToolError, NeedsInput, NeedsConfirmation, _NoResult) as error:
            return self._outcome(CallState.FAILED, str(error))
        clean = self._redactor.text
        return replace(shown, line=clean(shown.line), diff=clean(shown.diff))

    async def run(self, job: Job) -> Outcome | Pause:
        try:
            result = await _guarded(job, job.tool.run(job.arguments, job.context))
        except (NeedsInput, NeedsConfirmation) as need:
            clean = self._redactor.text
            text = clean(str(need))[:3000].strip() or "Go on?"
            if isinstance(need, NeedsConfirmation):
                return Pause(text, None)
            options = [clean(str(option))[:300].strip() for option in need.options[:10]]
            return Pause(text, [option for option in options if option])
        except StaleApproval as error:
            return self._outcome(CallState.REFUSED, str(error))
        except ToolError as error:
            return self._outcome(CallState.FAILED, str(error))
        except _NoResult as error:
            is_read = job.tool.risk == "read"
            outcome = self._outcome(CallState.FAILED if is_read else CallState.UNKNOWN, str(error))
            trace = _traceback(error.__cause__) if error.__cause__ else ""
            return replace(outcome, traceback=self._redactor.text(trace)[-_TRACEBACK:])
        return self._outcome(CallState.SUCCEEDED, result)

    def _outcome(self, state: CallState, text: str) -> Outcome:
        text = self._redactor.text(text)  # First, since a cut could leave half a secret.
        if (extra := len(text) - MAX_RESULT_CHARACTERS) > 0:
            text = f"{text[:MAX_RESULT_CHARACTERS]}\n[Cut: {extra:,} more characters.]"
        return Outcome(state, text)


async def _guarded(job: Job, work: Awaitable[T]) -> T:
    # A task of its own, so that a tool which ignores or raises a cancellation affects only itself.
    task = asyncio.ensure_future(work)
    try:
        await asyncio.wait([task], timeout=job.timeout)
    finally:
        finished = not task.cancel()
    if not finished:
        raise _NoResult(f"It did not finish within {job.timeout:g} seconds.")
    try:
        return task.result()
    except (ToolError, NeedsInput, NeedsConfirmation):
        raise
    except (Exception, asyncio.CancelledError) as error:
        log.exception("tool raised", tool=job.tool.name, call=job.call_id)
        raise _NoResult(f"It raised {type(error).__name__}.\n{error}".strip()) from error


def _traceback(error: BaseException) -> str:
    """From the tool's own code down. How Sayso called it is of no help to its author."""
    frames = error.__traceback__
    while frames and frames.tb_next and _is_ours(frames.tb_frame.f_globals.get("__name__", "")):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


def _is_ours(module: str) -> bool:
    return module == __name__ or module in ("sayso_tools.decorator", "sayso_tools.calling")
