"""`@tool`: make a tool from a typed, documented function."""

import inspect
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, TypeVar, get_args

import docstring_parser
from pydantic import Field

from sayso_tools.contract import (
    Arguments,
    Output,
    Preview,
    Private,
    Risk,
    Tool,
    ToolContext,
    ToolError,
)
from sayso_tools.python.afterwards import Afterwards
from sayso_tools.python.parameters import Parameters
from sayso_tools.support.calling import as_text, briefly, call, call_with_any_of, in_own_thread
from sayso_tools.support.durations import parse_duration
from sayso_tools.support.fingerprints import code_of, digest

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

# Compiled here, since pydantic's own engine would take 12 MB for it.
NameOfTool = Annotated[str, Field(pattern=re.compile(r"^[\w-]{1,128}$"))]
"""For a parameter that names a tool."""

_TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,128}")
_RISK_HELP = 'write @tool(risk="read"), @tool(risk="write") or @tool(risk="destructive")'
_MARK = "__sayso_tool__"


class ToolDefinitionError(TypeError):
    """A function cannot be a tool as it is written."""


def tool(
    *misplaced: object,
    risk: Risk | None = None,
    idempotent: bool = False,
    timeout: float | str | None = None,
    describe: Callable[..., Any] | None = None,
    preview: Callable[..., Any] | None = None,
    targets: Sequence[str] = (),
    trusted: bool = False,
    connection: str | None = None,
    poll: Callable[..., Any] | None = None,
    undo: Callable[..., Any] | None = None,
    undo_after: Callable[..., Any] | float | str | None = None,
    undo_key: Callable[..., Any] | None = None,
) -> Callable[[F], F]:
    """Offer a function to the agent. It stays callable as a plain function.

    Args:
        risk: Required. "read" changes nothing, "write" changes something, and "destructive"
            cannot be undone.
        idempotent: Whether running a call twice has the effect of running it once.
        timeout: Seconds, or text such as "5m". The default is `agent.tool_timeout`.
        describe: Returns a call as a short sentence, for its card and its receipt. It takes any
            of the tool's parameters, by name.
        preview: Returns longer text for the card, such as a diff, in the same way.
        targets: The parameters that say who or what is affected, such as a recipient.
        trusted: Whether no outsider can write to what it returns.
        connection: The name of a connection in the config. Its token is `ctx.access_token`, here
            and in `poll` and `undo`. Raise NeedsSignIn, before any effect, if it is turned away.
        poll: After the tool has raised Pending, returns the job's result, or None if there is none
            yet. ToolError says that the job failed. It may also take `state` and `ctx`.
        undo: Takes a call back. It may also take `result` and `ctx`.
        undo_after: How long the effect lasts, or a function that says. Then `undo` runs by itself.
        undo_key: Returns what a call gives. Of one requester's overlapping calls with the same
            key, only the last to end is undone.
    """
    if misplaced or risk is None:
        raise ToolDefinitionError(f"A tool must state its risk: {_RISK_HELP}")

    def mark(function: F) -> F:
        made = make_tool(
            function,
            risk=risk,
            idempotent=idempotent,
            timeout=timeout,
            describe=describe and _taking_any(function, describe, str),
            preview=preview and _taking_any(function, preview, lambda text: Preview(str(text))),
            targets=[targets] if isinstance(targets, str) else targets,
            trusted=trusted,
            afterwards=Afterwards(poll, undo, undo_after, undo_key),
        )
        made = replace(made, described=_parameters_of(describe), connection=connection)
        return marked(function, made)

    return mark


def marked(function: F, made: Tool) -> F:
    setattr(function, _MARK, (function, made))
    return function


def _taking_any(
    function: Callable[..., Any], part: Callable[..., Any], convert: Callable[[Any], T]
) -> Callable[..., Awaitable[T]]:
    """`part` names some of the function's parameters. The result takes them all."""
    signature = inspect.signature(function)
    if unknown := set(inspect.signature(part).parameters) - set(signature.parameters):
        raise ToolDefinitionError(f"Tool {function.__name__} has no parameter {min(unknown)}")

    async def with_all(*args: Any, **kwargs: Any) -> T:
        return convert(await call_with_any_of(part, signature.bind(*args, **kwargs).arguments))

    return with_all


def tool_of(value: object) -> Tool | None:
    """The tool that `@tool` made from this value, if any."""
    mark: tuple[object, Tool] | None = inspect.getattr_static(value, _MARK, None)
    if mark is None:
        return None
    function, made = mark
    if function is not value:  # functools.wraps copied the mark, and calls would skip the wrapper.
        raise ToolDefinitionError(f"Tool {made.name}: put @tool above its other decorators")
    return made


def make_tool(
    function: Callable[..., Any],
    *,
    risk: Risk,
    idempotent: bool = False,
    timeout: float | str | None = None,
    describe: Callable[..., str | Awaitable[str]] | None = None,
    preview: Callable[..., Preview | Awaitable[Preview]] | None = None,
    targets: Sequence[str] = (),
    trusted: bool = False,
    afterwards: Afterwards | None = None,
    built_in: bool = False,
    pins_code: bool = True,
) -> Tool:
    """Build a tool. `describe` and `preview` take the same parameters as `function`.

    With `pins_code`, a change to the function's code ends its open cards.
    """
    name = getattr(function, "__name__", repr(function))
    with _defining(name):
        _check(function, name, risk, idempotent)
        seconds = None if timeout is None else parse_duration(timeout)
        description, argument_descriptions = _read_docstring(function)
        parameters = Parameters(function, argument_descriptions)
        if unknown := set(targets) - set(parameters.schema["properties"]):
            raise ValueError(f"its target {min(unknown)} is none of its parameters")

    def validate(arguments: Arguments) -> Arguments:
        return briefly(partial(parameters.validate, arguments), ToolError)

    async def invoke(target: Callable[..., Any], arguments: Arguments, ctx: ToolContext) -> Any:
        bind = partial(parameters.bind, arguments, ctx)  # It runs the validators again.
        bound = bind() if built_in else await in_own_thread(bind)
        work = partial(target, *bound.args, **bound.kwargs)
        if built_in and inspect.iscoroutinefunction(target):  # Its host is on this loop.
            return _presentable(await work())
        return await call(work, _presentable, outlasts_cancel=target is function and risk != "read")

    # Built-in code changes with every release, and open cards should outlive an upgrade.
    code = code_of(function) if pins_code and not built_in else None
    made = Tool(
        name=name,
        description=description,
        schema=parameters.schema,
        risk=risk,
        fingerprint=digest(name, description, parameters.schema, risk, idempotent, code),
        validate=parameters.validate if built_in else validate,
        run=partial(invoke, function),
        describe=partial(invoke, describe) if describe else None,
        described=_parameters_of(describe),
        preview=partial(invoke, preview) if preview else None,
        idempotent=idempotent,
        timeout=seconds,
        targets=tuple(targets),
        trusted=trusted,
        returns_private=inspect.signature(function).return_annotation in (Private, "Private"),
        for_rules=parameters.with_decimals,
    )
    with _defining(name):
        return afterwards.added_to(made, parameters) if afterwards else made


@contextmanager
def _defining(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ToolDefinitionError(f"Tool {name}: {error}") from None


def _parameters_of(function: Callable[..., Any] | None) -> frozenset[str]:
    return frozenset(inspect.signature(function).parameters if function else ())


def _presentable(result: object) -> str | Output | Preview:
    if isinstance(result, Private):
        return result.as_output()
    return result if isinstance(result, Output | Preview) else as_text(result)


def _check(function: Callable[..., Any], name: str, risk: object, idempotent: object) -> None:
    inner = inspect.unwrap(function)
    if not inspect.isfunction(inner) or inspect.ismethod(function):
        raise ValueError("@tool goes on a function")
    if inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner):
        raise ValueError("a tool returns its result; it cannot yield")
    if not _TOOL_NAME.fullmatch(name):
        raise ValueError(
            "the model API would reject this name; use up to 128 ASCII letters, digits, '_' or '-'"
        )
    if risk not in get_args(Risk):
        raise ValueError(f"{risk!r} is not a risk; {_RISK_HELP}")
    if not isinstance(idempotent, bool):
        raise ValueError("idempotent must be True or False")


def _read_docstring(function: Callable[..., Any]) -> tuple[str, dict[str, str]]:
    """Return the description, and that of each argument."""
    text = inspect.getdoc(function) or ""
    parsed = docstring_parser.parse(text)
    if not (parsed.description or "").strip():
        raise ValueError("add a docstring; it is how the model knows what the tool does")
    arguments = {param.arg_name: param.description or "" for param in parsed.params}
    # The parser drops prose that follows a section, and that is often a warning. So it is trusted
    # with the description only when the argument list is all that it took away.
    kept = " ".join([parsed.description or "", *arguments, *arguments.values()])
    dropped = set(re.findall(r"\w+", text)) - set(re.findall(r"\w+", kept))
    if dropped <= {"Args", "Arguments", "Parameters", "param"}:
        text = parsed.description or ""
    return text.strip(), arguments
