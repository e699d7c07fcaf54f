"""shell, apply_changes and its undo."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from threading import Event
from typing import Annotated, TypeVar

from pydantic import Field

from sayso_tools.builtin.shell.applying import applied_by, apply, kept_file, opposite, steady
from sayso_tools.builtin.shell.bench import Workbench, in_background
from sayso_tools.builtin.shell.changes import ChangeSet, fitted, listed, pending
from sayso_tools.builtin.shell.commands import run_command
from sayso_tools.builtin.shell.copies import ThreadCopy, sweep
from sayso_tools.builtin.shell.showing import FileOpener, whole_diff
from sayso_tools.builtin.shell.trees import open_file
from sayso_tools.contract import (
    Output,
    Preview,
    StaleApproval,
    Tool,
    ToolContext,
    ToolError,
    Undoing,
)
from sayso_tools.python.decorator import make_tool
from sayso_tools.support.threads import start_thread

T = TypeVar("T")

_TIME_TO_COPY = 300
_NO_COPY = "This thread has no copy of the workspace, or it has been removed. `shell` makes one."
_NO_RECORD = "What the files were before is no longer kept: the thread's copy has been removed."


def shell_tools(bench: Workbench) -> list[Tool]:
    async def shell(
        command: Annotated[str, Field(min_length=1, max_length=30_000, pattern=r"^[^\x00]*$")],
        ctx: ToolContext,
    ) -> str:
        """Run a bash command in this thread's own copy of the workspace, with no network.

        Edit, build and test freely here: the real workspace changes only through apply_changes.
        The first call makes the copy, and from then on the file tools see it too. Each command
        starts in /workspace, and only the files there outlast it. Background processes end with it.

        Args:
            command: One or more lines of bash.
        """
        async with bench.turn(ctx, makes=True) as copy:
            assert copy
            start_thread(lambda: sweep(bench.copies, bench.config.keep))
            sandbox, stop = bench.sandbox(copy.workspace), Event()
            work = partial(run_command, copy, sandbox, command, ctx.idempotency_key, stop)
            return await in_background(work, stop.set)

    async def apply_changes(ctx: ToolContext) -> Output:
        """Apply all the changes in this thread's copy to the real workspace, or none of them.

        People see the whole diff, so first remove any scratch files. It leaves out .git and
        files that the repository ignores.
        """
        text = await carry_out(ctx, find_pending, "Applied the changes to", _NO_COPY)
        return Output(text, for_undo=ctx.idempotency_key)

    async def preview(ctx: ToolContext) -> Preview:
        def show(copy: ThreadCopy) -> Preview:
            return _preview(
                copy, find_pending(copy), lambda path, _: open_file(copy.tree, path), ctx
            )

        return await with_copy(ctx, show, _NO_COPY)

    async def undo(_: object, key: str | None, ctx: ToolContext) -> str:
        return await carry_out(ctx, partial(_way_back, key), "Restored", _NO_RECORD)

    async def preview_undo(_: object, key: str | None, ctx: ToolContext) -> Preview:
        def show(copy: ThreadCopy) -> Preview:
            return _preview(
                copy, _way_back(key, copy), lambda _, entry: kept_file(copy, entry), ctx
            )

        return await with_copy(ctx, show, _NO_RECORD)

    def find_pending(copy: ThreadCopy) -> ChangeSet:
        return pending(copy, bench.sandbox(copy.workspace))

    async def carry_out(
        ctx: ToolContext, find: Callable[[ThreadCopy], ChangeSet], verb: str, if_none: str
    ) -> str:
        found = await with_copy(ctx, partial(_apply_once, find, ctx), if_none)
        return f"{verb} {listed(found.files)} in the workspace.\n{found.left_out}".strip()

    async def with_copy(ctx: ToolContext, work: Callable[[ThreadCopy], T], if_none: str) -> T:
        def steadily(copy: ThreadCopy) -> T:
            with steady(copy):
                return work(copy)

        async with bench.turn(ctx) as copy:
            if copy is None:
                raise ToolError(if_none)
            return await in_background(partial(steadily, copy))

    make = partial(make_tool, built_in=True, timeout=bench.config.timeout + _TIME_TO_COPY)
    applying = make(apply_changes, risk="write", idempotent=True, preview=preview)
    return [
        replace(make(shell, risk="read"), by_name_only=True),
        replace(
            applying,
            title="Apply changes to the workspace",
            undo=Undoing(run=undo, preview=preview_undo),
            by_name_only=True,
        ),
    ]


def _preview(copy: ThreadCopy, found: ChangeSet, after: FileOpener, ctx: ToolContext) -> Preview:
    diff = whole_diff(
        found, lambda path, _: open_file(copy.workspace, path), after, ctx._legacy_encoding
    )
    return Preview(diff, found.basis(copy.workspace))


def _way_back(key: str | None, copy: ThreadCopy) -> ChangeSet:
    if (applied := applied_by(copy, key or "")) is None:
        raise ToolError(_NO_RECORD)
    found = ChangeSet(fitted(copy.workspace, opposite(applied), advice=""))
    if not found.files:
        raise ToolError("The files are already as they were before.")
    return found


def _apply_once(
    find: Callable[[ThreadCopy], ChangeSet], ctx: ToolContext, copy: ThreadCopy
) -> ChangeSet:
    """A retry after a crash finds the first attempt either committed or rolled back."""
    if committed := applied_by(copy, ctx.idempotency_key):
        found = ChangeSet(committed)
    else:
        found = find(copy)
        if ctx.approved_basis not in ("", found.basis(copy.workspace)):
            raise StaleApproval("The changes are no longer those that the card showed.")
        apply(copy, found.changes, ctx.idempotency_key)
    with suppress(OSError):  # It has happened. At worst, the next change to these files is refused.
        copy.rebase({path: change.after for path, change in found.changes.items()})
    return found
