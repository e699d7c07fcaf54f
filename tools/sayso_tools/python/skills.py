"""`@skill`: a procedure in code that calls tools and judgments.

A skill holds nothing while it waits. It is run again from the top after each inner call, and steps
that are on record give their stored results.
"""

import asyncio
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NoReturn, ParamSpec, TypeVar, get_args, get_type_hints, overload

from pydantic_core import to_jsonable_python

from sayso_tools.contract import Arguments, Output, Private, ToolContext, ToolError, host_of
from sayso_tools.host import JudgmentRequest, SkillStep
from sayso_tools.python.decorator import ToolDefinitionError, make_tool, marked, tool_of
from sayso_tools.python.judgments import Judgment
from sayso_tools.support.calling import call, from_text
from sayso_tools.support.fingerprints import digest
from sayso_tools.support.side_loop import at_home
from sayso_tools.waits import NeedsStep

F = TypeVar("F", bound=Callable[..., Any])
P = ParamSpec("P")
T = TypeVar("T")

_TURNS_TO_CATCH_UP = 50


class StepFailed(ToolError):
    """An inner call did not succeed. `outcome` says how: "failed", "denied", "unknown"…"""

    def __init__(self, step: SkillStep) -> None:
        super().__init__(f"Step {step.key}: {step.text}")
        self.outcome = step.outcome


class _Unwind(BaseException):
    """Ends this pass over a skill, past any `except Exception` in it."""


class _Replay:
    def __init__(self, steps: list[SkillStep]) -> None:
        self._ahead = {step.key: step for step in steps}
        self._passed: set[str] = set()
        self.ending: Exception | None = None
        self.judgments: list[asyncio.Task[SkillStep]] = []

    async def take(self, key: str, fingerprint: str) -> SkillStep | None:
        """None if this step is new."""
        if self.ending:
            raise _Unwind
        if key in self._passed:
            self.end(ToolError(f"The skill used the key {key} twice."))
        self._passed.add(key)
        step = self._ahead.pop(key, None)
        if step is None:
            await self._let_others_catch_up()
            self.check_all_passed()
        elif step.digest != fingerprint:
            self.end(ToolError(f"The skill cannot resume: step {key} is not what it was."))
        return step

    async def _let_others_catch_up(self) -> None:
        """Stored steps that are still ahead may belong to other branches of a `gather`."""
        for _ in range(_TURNS_TO_CATCH_UP if self._ahead else 0):
            await asyncio.sleep(0)
        if self.ending:
            raise _Unwind

    def check_all_passed(self) -> None:
        for key in self._ahead:
            self.end(ToolError(f"The skill cannot resume: it no longer comes to step {key}."))

    def end(self, ending: Exception) -> NoReturn:
        self.ending = self.ending or ending
        raise _Unwind


@dataclass(frozen=True, kw_only=True)
class SkillContext(ToolContext):
    """`key` names a step for good, and must be unique within one call of the skill."""

    _replay: _Replay = field(repr=False, compare=False)

    async def call(self, key: str, tool: Callable[..., Any] | str, /, **arguments: Any) -> Any:
        """Call a tool under the channel's policy, or raise StepFailed.

        A `@tool` gives a value of its return type. A tool that is named in text gives text.
        """
        made = None if isinstance(tool, str) else tool_of(tool)
        if made is None and not isinstance(tool, str):
            raise TypeError(
                f"{tool!r} is not a tool. Pass a function marked with @tool, or a name."
            )
        name, given = made.name if made else str(tool), to_jsonable_python(arguments)
        fingerprint = digest(name, given)
        if (step := await self._replay.take(key, fingerprint)) is None:
            self._replay.end(NeedsStep(key, fingerprint, name, given))
        if step.outcome != "succeeded":
            raise StepFailed(step)
        returns = get_type_hints(tool).get("return", str) if made else str
        if returns is type(None):
            return None
        return (
            step.text if Private in (returns, *get_args(returns)) else from_text(returns, step.text)
        )

    async def judge(
        self, key: str, judgment: Judgment[P, T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Ask once. The answer is stored, so the skill takes the same path when it resumes."""
        request = judgment.request(*args, **kwargs)
        fingerprint = digest(request.name, request.facts)
        if (step := await self._replay.take(key, fingerprint)) is None:
            asking = at_home(partial(self._ask, key, fingerprint, request))
            self._replay.judgments.append(asyncio.create_task(asking))
            step = await asyncio.shield(self._replay.judgments[-1])
        if step.outcome != "succeeded":
            raise StepFailed(step)
        return judgment.read(step.text)

    async def _ask(self, key: str, fingerprint: str, request: JudgmentRequest) -> SkillStep:
        try:
            step = SkillStep(key, fingerprint, "succeeded", await host_of(self).judge(request))
        except ToolError as error:
            step = SkillStep(key, fingerprint, "failed", str(error))
        await host_of(self).keep_judgment(step, request.name)
        return step


@overload
def skill(function: F, /) -> F: ...
@overload
def skill(*, timeout: float | str = ...) -> Callable[[F], F]: ...
def skill(function: Any = None, /, *, timeout: float | str = "5m") -> Any:
    """Offer an async function that takes a SkillContext, and acts only through it.

    Args:
        timeout: For its own code and judgments between two inner calls.
    """
    if function is None:
        return lambda function: _make(function, timeout)
    return _make(function, timeout)


def _make(function: F, timeout: float | str) -> F:
    if not inspect.iscoroutinefunction(function):
        raise ToolDefinitionError(f"Skill {function.__name__}: write it as `async def`")
    # Its steps are checked one by one, so a change to its code need not end a paused call.
    plain = make_tool(function, risk="read", timeout=timeout, pins_code=False)

    async def run(arguments: Arguments, ctx: ToolContext) -> str | Output:
        replay = _Replay(await host_of(ctx).steps())
        result: str | Output = await call(partial(play, arguments, ctx, replay))
        return result

    async def play(arguments: Arguments, ctx: ToolContext, replay: _Replay) -> str | Output:
        try:
            result = await plain.run(arguments, SkillContext(**vars(ctx), _replay=replay))
            replay.check_all_passed()
        except (Exception, _Unwind):
            if replay.ending is None:
                raise
            await asyncio.gather(*replay.judgments)  # Each is paid for, so each is stored.
        finally:
            for task in replay.judgments:
                task.cancel()
        if replay.ending:
            raise replay.ending
        return result

    return marked(function, replace(plain, run=run, is_skill=True))
