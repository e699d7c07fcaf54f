"""list_files and read_file."""

import os
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

from pydantic import Field

from sayso_tools.builtin.files.lines import OUTPUT_CHARS, text_lines, word_end
from sayso_tools.builtin.files.workspace import Workspace, disk_errors
from sayso_tools.contract import ToolContext, ToolError
from sayso_tools.support.encodings import footnote

_Ordinal = Annotated[int, Field(ge=1, le=10**9)]


def list_files(path: str = ".", start: _Ordinal = 1, *, ctx: ToolContext) -> str:
    """List the files and folders in a workspace folder and below it. Folders end in "/".

    Args:
        path: A folder, relative to the workspace root.
        start: The number of the first entry to show, for going on with a long listing.
    """
    workspace = Workspace.of(ctx)
    names: list[str] = []
    room = OUTPUT_CHARS
    with disk_errors(path):
        for entry, place in islice(workspace.walk(workspace.locate(path)), start - 1, None):
            name = workspace.name_of(entry) + ("/" if _is_folder(place) else "")
            room -= len(name) + 1
            if room < 0:
                note = (
                    f"[Cut after {len(names):,} entries; deeper ones come last. "
                    f"List a subfolder, or go on with start={start + len(names)}.]"
                )
                return "\n".join([*sorted(names), note])
            names.append(name)
    return "\n".join(sorted(names)) or "[No files.]"


def read_file(
    path: str,
    start_line: _Ordinal = 1,
    end_line: _Ordinal | None = None,
    part: _Ordinal = 1,
    *,
    ctx: ToolContext,
) -> str:
    """Read a text file in the workspace. A long one is cut, with a note on how to go on.

    Args:
        path: The file, relative to the workspace root.
        start_line: The first line to show, counting from 1.
        end_line: The last line to show. The default is the end of the file.
        part: Which part of start_line to show, if that line alone is too long.
    """
    if end_line is not None and end_line < start_line:
        raise ToolError("end_line comes before start_line.")
    workspace = Workspace.of(ctx)
    with disk_errors(path), workspace.open(workspace.locate(path)) as file:
        opened = text_lines(file, ctx._legacy_encoding)
        if opened is None:
            size = os.fstat(file.fileno()).st_size
            raise ToolError(f"{path} is a binary file of {size:,} bytes, and cannot be shown.")
        lines, encoding = opened
        skipped = sum(1 for _ in islice(lines, start_line - 1))
        first = next(lines, None)
        if first is None and start_line == 1:
            return "[The file is empty.]"
        if first is None:
            raise ToolError(f"{path} ends at line {skipped}.")
        if len(first) > OUTPUT_CHARS or part > 1:
            return _part_of_line(first, start_line, part) + footnote(encoding)
        wanted = None if end_line is None else end_line - start_line
        return _page(chain([first], islice(lines, wanted)), start_line) + footnote(encoding)


def _page(lines: Iterator[str], start_line: int) -> str:
    shown: list[str] = []
    room = OUTPUT_CHARS
    for number, line in enumerate(lines, start_line):
        room -= len(line)
        if room < 0:
            shown.append(f"[Cut after line {number - 1}. Go on with start_line={number}.]")
            break
        shown.append(line)
    return "".join(shown)


def _part_of_line(line: str, number: int, part: int) -> str:
    cuts = [0]
    while cuts[-1] < len(line):
        end = word_end(line, cuts[-1] + OUTPUT_CHARS)
        cuts.append(len(line) if line[end : end + 1] == "\n" else end)
    parts = len(cuts) - 1
    if part > parts:
        raise ToolError(f"The last part of line {number} is part {parts}.")
    onward = f"start_line={number}, part={part + 1}" if part < parts else f"start_line={number + 1}"
    text = line[cuts[part - 1] : cuts[part]].removesuffix("\n")
    return f"{text}\n[Part {part} of {parts} of line {number}. Go on with {onward}.]"


def _is_folder(place: Path) -> bool:
    try:
        return place.is_dir()
    except OSError:
        return False
