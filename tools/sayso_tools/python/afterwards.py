"""What `@tool` takes for the time after a call has returned: `poll`, `undo` and its timing."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any, get_type_hints

from sayso_tools.contract import Arguments, Output, Private, Tool, ToolContext, ToolError, Undoing
from sayso_tools.python.parameters import Parameters
from sayso_tools.support.calling import as_text, call_with_any_of, from_text, in_own_thread
from sayso_tools.support.durations import parse_duration
from sayso_tools.support.fingerprints import digest

Function = Callable[..., Any]


@dataclass(frozen=True)
class Afterwards:
    """Each part names the parameters that it wants."""

    poll: Function | None
    undo: Function | None
    undo_after: Function | float | str | None
    undo_key: Function | None

    def added_to(self, tool: Tool, parameters: Parameters) -> Tool:
        """Raises ValueError if the parts do not fit the tool, or each other."""
        if self.undo_after is not None and self.undo is None:
            raise ValueError("undo_after needs undo")
        if self.undo_key is not None and self.undo_after is None:
            raise ValueError("undo_key needs undo_after")
        if self.undo is not None and tool.risk == "read":
            raise ValueError("a read has nothing to undo")
        if self.poll is not None:
            tool = replace(tool, poll=_polling(parameters, self.poll))
        if self.undo is not None:
            undoing = _undoing(parameters, self.undo, self.undo_after, self.undo_key)
            tool = replace(tool, undo=undoing)
        if self.undo_after is not None:
            # A card that said nothing of an end, or promised one, must not stand for the other.
            tool = replace(tool, fingerprint=digest(tool.fingerprint, "timed"))
        return tool


def _polling(
    parameters: Parameters, poll: Function
) -> Callable[[Arguments, Any, ToolContext], Awaitable[str | Output | None]]:
    ask = _asking(parameters, "poll", poll, "state")

    async def look(arguments: Arguments, state: Any, ctx: ToolContext) -> str | Output | None:
        result = await ask(arguments, ctx, state=state)
        return None if result is None else _presented(result)

    return look


def _undoing(
    parameters: Parameters,
    undo: Function,
    after: Function | float | str | None,
    key: Function | None,
) -> Undoing:
    if not (after is None or callable(after)):
        seconds = parse_duration(after)
        return _undoing(parameters, undo, lambda: seconds, key)
    take_back = _asking(parameters, "undo", undo, "result")
    ask_after = _asking(parameters, "undo_after", after or (lambda: None))
    ask_key = _asking(parameters, "undo_key", key or (lambda: None))

    async def run(arguments: Arguments, result: str | None, ctx: ToolContext) -> str | Output:
        returned = _as_returned(parameters.function, result)
        return _presented(await take_back(arguments, ctx, result=returned))

    async def lasts(arguments: Arguments, ctx: ToolContext) -> float | None:
        duration = await ask_after(arguments, ctx)
        try:
            return None if duration is None else parse_duration(duration)
        except ValueError as error:
            raise ToolError(f"It would last {duration!r}, but {error}.") from None

    async def key_of(arguments: Arguments, ctx: ToolContext) -> str:
        return digest(as_text(await ask_key(arguments, ctx)))

    return Undoing(run=run, after=lasts if after else None, key=key_of if key else None)


def _asking(
    parameters: Parameters, role: str, part: Function, *more: str
) -> Callable[..., Awaitable[Any]]:
    if not callable(part):
        raise ValueError(f"{role} must be a function")
    known = {*inspect.signature(parameters.function).parameters, "ctx", *more}
    for name, parameter in inspect.signature(part).parameters.items():
        if name not in known and parameter.default is parameter.empty:
            raise ValueError(f"its {role} takes {name}; use any of {', '.join(sorted(known))}")

    async def ask(arguments: Arguments, ctx: ToolContext, **offered: Any) -> Any:
        values = await in_own_thread(lambda: parameters.recall(arguments, ctx))
        offered = {"ctx": ctx, **values, **offered}
        return await call_with_any_of(part, offered, outlasts_cancel=role == "undo")

    return ask


def _as_returned(function: Function, result: str | None) -> Any:
    """A job's result, or that of code that has since changed, may not fit the return type."""
    try:
        return result and from_text(get_type_hints(function).get("return", str), result)
    except (ValueError, NameError, RuntimeError):
        return result


def _presented(result: object) -> str | Output:
    return result.as_output() if isinstance(result, Private) else as_text(result)
