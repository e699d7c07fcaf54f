"""The file tools, made to work on a thread's copy once it has one.

A card's basis and what is kept for Undo are marked if they are about the copy. So neither is ever
used on the other side from the one that people were shown.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

from sayso_tools.builtin.shell.bench import Workbench
from sayso_tools.builtin.shell.copies import ThreadCopy
from sayso_tools.builtin.shell.locks import to_the_end
from sayso_tools.contract import (
    Arguments,
    Output,
    Preview,
    StaleApproval,
    Tool,
    ToolContext,
    ToolError,
)

_MARK = "copy:"
_NOTE = "[This was in the thread's copy of the workspace.]"
_GONE = "That was in this thread's copy of the workspace, which has since been removed."
_NEW = (
    "The card was for the workspace itself, but this thread has since got its own copy. "
    "Make the change again, and it goes there."
)

_Part = Callable[..., Awaitable[Any]]


def following_the_copy(tool: Tool, bench: Workbench) -> Tool:
    undo = tool.undo and replace(
        tool.undo,
        run=partial(_undo, bench, tool.undo.run),
        preview=tool.undo.preview and partial(_undo, bench, tool.undo.preview),
    )
    return replace(
        tool,
        run=partial(_call, bench, tool.run, _noted),
        describe=tool.describe and partial(_call, bench, tool.describe, _placed),
        preview=tool.preview and partial(_call, bench, tool.preview, _noted),
        undo=undo,
    )


async def _call(
    bench: Workbench,
    part: _Part,
    mark: Callable[[Any], Any],
    arguments: Arguments,
    ctx: ToolContext,
) -> Any:
    async with bench.turn(ctx) as copy:
        if ctx.approved_basis and ctx.approved_basis.startswith(_MARK) != bool(copy):
            raise StaleApproval(_NEW if copy else _GONE)
        if copy:
            return mark(await _in_copy(copy, partial(part, arguments), ctx))
    return await part(arguments, ctx)


async def _undo(
    bench: Workbench, part: _Part, arguments: Arguments, kept: str | None, ctx: ToolContext
) -> Any:
    """A change is undone where it was made."""
    async with bench.turn(ctx) as copy:
        if kept and kept.startswith(_MARK):
            if copy is None:
                raise ToolError(_GONE)
            work = partial(part, arguments, kept.removeprefix(_MARK))
            return _noted(await _in_copy(copy, work, ctx))
    return await part(arguments, kept, ctx)


async def _in_copy(copy: ThreadCopy, work: _Part, ctx: ToolContext) -> Any:
    there = replace(ctx, workspace=copy.tree, approved_basis=ctx.approved_basis.removeprefix(_MARK))
    try:
        return await to_the_end(work(there))
    except ToolError as error:
        error.args = (f"{error} {_NOTE}",)
        raise


def _placed(line: str) -> str:
    return f"{line} in this thread's copy"


def _noted(result: str | Output | Preview) -> str | Output | Preview:
    if isinstance(result, Preview):
        return replace(result, basis=_MARK + result.basis)
    if isinstance(result, str):
        return f"{result}\n{_NOTE}"
    kept = result.for_undo and _MARK + result.for_undo
    return replace(result, text=f"{result.text}\n{_NOTE}", for_undo=kept)
