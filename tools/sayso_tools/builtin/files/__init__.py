"""The built-in file tools, confined to a channel's workspace.

reading, searching, writing   the tools
workspace                     the one gate between a path and the disk
atomic, diffs, lines          replacing, comparing and streaming a file
"""

from dataclasses import replace

from sayso_tools.builtin.files.reading import list_files, read_file
from sayso_tools.builtin.files.searching import grep
from sayso_tools.builtin.files.writing import (
    describe_change,
    edit_file,
    preview_edit,
    preview_write,
    write_file,
)
from sayso_tools.contract import Tool
from sayso_tools.python.decorator import make_tool

FILE_TOOLS: list[Tool] = [
    make_tool(list_files, risk="read", built_in=True),
    make_tool(read_file, risk="read", built_in=True),
    replace(make_tool(grep, risk="read", built_in=True), title="Search files"),
    make_tool(
        write_file, risk="write", describe=describe_change, preview=preview_write, built_in=True
    ),
    make_tool(
        edit_file, risk="write", describe=describe_change, preview=preview_edit, built_in=True
    ),
]
FILE_TOOL_NAMES = frozenset(tool.name for tool in FILE_TOOLS)
