"""The built-in file tools, confined to a channel's workspace.

reading, searching, writing   the tools
workspace                     the one gate between a path and the disk
way_back                      what is kept of a change, to undo it
atomic, diffs, lines          replacing, comparing and streaming a file
"""

from collections.abc import Callable
from dataclasses import replace

from sayso_tools.builtin.files.reading import list_files, read_file
from sayso_tools.builtin.files.searching import grep
from sayso_tools.builtin.files.writing import (
    UNDOING,
    describe_edit,
    describe_write,
    edit_file,
    preview_edit,
    preview_write,
    write_file,
)
from sayso_tools.contract import Output, Preview, Tool
from sayso_tools.python.decorator import make_tool


def _changing(
    function: Callable[..., Output], describe: Callable[..., str], preview: Callable[..., Preview]
) -> Tool:
    made = make_tool(function, risk="write", describe=describe, preview=preview, built_in=True)
    return replace(made, undo=UNDOING)


FILE_TOOLS: list[Tool] = [
    make_tool(list_files, risk="read", built_in=True),
    make_tool(read_file, risk="read", built_in=True),
    replace(make_tool(grep, risk="read", built_in=True), title="Search files"),
    _changing(write_file, describe_write, preview_write),
    _changing(edit_file, describe_edit, preview_edit),
]
FILE_TOOL_NAMES = frozenset(tool.name for tool in FILE_TOOLS)
