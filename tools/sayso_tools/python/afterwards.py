"""What `@tool` takes for the time after a call has returned: `poll`, `undo` and its timing."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, get_type_hints

from sayso_tools.contract import Arguments, Output, Private, ToolContext, ToolError, Undoing
from sayso_tools.python.parameters import Parameters
from sayso_tools.support.calling import as_text, call_with_any_of, from_text, in_own_thread
from sayso_tools.support.durations import parse_duration
from sayso_tools.support.fingerprints import digest

Function = Callable[..., Any]


class Afterwards:
    """Each part names the parameters that it wants. Raises ValueError for any other name."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._parameters = Parameters(function, {})

    def poll(
        self, poll: Function
    ) -> Callable[[Arguments, Any, ToolContext], Awaitable[str | Output | None]]:
        ask = self._asking("poll", poll, "state")

        async def look(arguments: Arguments, state: Any, ctx: ToolContext) -> str | Output | None:
            result = await ask(arguments, ctx, state=state)
            return None if result is None else _presented(result)

        return look

    def undoing(
        self, undo: Function, after: Function | float | str | None, key: Function | None
    ) -> Undoing:
        if not (after is None or callable(after)):
            seconds = parse_duration(after)
            return self.undoing(undo, lambda: seconds, key)
        take_back = self._asking("undo", undo, "result")
        ask_after = self._asking("undo_after", after or (lambda: None))
        ask_key = self._asking("undo_key", key or (lambda: None))

        async def run(arguments: Arguments, result: str | None, ctx: ToolContext) -> str | Output:
            return _presented(await take_back(arguments, ctx, result=self._as_returned(result)))

        async def lasts(arguments: Arguments, ctx: ToolContext) -> float | None:
            duration = await ask_after(arguments, ctx)
            try:
                return None if duration is None else parse_duration(duration)
            except ValueError as error:
                raise ToolError(f"It would last {duration!r}, but {error}.") from None

        async def key_of(arguments: Arguments, ctx: ToolContext) -> str:
            return digest(as_text(await ask_key(arguments, ctx)))

        return Undoing(run=run, after=lasts if after else None, key=key_of if key else None)

    def _asking(self, role: str, part: Function, *more: str) -> Callable[..., Awaitable[Any]]:
        if not callable(part):
            raise ValueError(f"{role} must be a function")
        known = {*inspect.signature(self._function).parameters, "ctx", *more}
        for name, parameter in inspect.signature(part).parameters.items():
            if name not in known and parameter.default is parameter.empty:
                raise ValueError(f"its {role} takes {name}; use any of {', '.join(sorted(known))}")

        async def ask(arguments: Arguments, ctx: ToolContext, **offered: Any) -> Any:
            values = await in_own_thread(lambda: self._parameters.recall(arguments, ctx))
            return await call_with_any_of(part, {"ctx": ctx, **values, **offered})

        return ask

    def _as_returned(self, result: str | None) -> Any:
        """A job's result, or that of code that has since changed, may not fit the return type."""
        try:
            return result and from_text(get_type_hints(self._function).get("return", str), result)
        except (ValueError, NameError, RuntimeError):
            return result


def _presented(result: object) -> str | Output:
    return result.as_output() if isinstance(result, Private) else as_text(result)
