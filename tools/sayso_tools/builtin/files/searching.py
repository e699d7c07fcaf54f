"""grep."""

import math
import time
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated

import regex
from pydantic import Field

from sayso_tools.builtin.files.lines import OUTPUT_CHARS, text_lines, word_end, word_start
from sayso_tools.builtin.files.workspace import Workspace, disk_errors
from sayso_tools.contract import ToolContext, ToolError
from sayso_tools.support.encodings import footnote

SEARCH_SECONDS = 10.0

_CONTEXT_CHARS = 200
_MOST_REPEATS = 20_000
_NARROW = "Narrow the pattern, path or glob to see the rest."


def grep(
    pattern: Annotated[str, Field(min_length=1, max_length=2_000)],
    path: str = ".",
    glob: Annotated[str, Field(max_length=200)] = "*",
    ignore_case: bool = False,
    *,
    ctx: ToolContext,
) -> str:
    """Find the lines that match a pattern in the workspace's text files, as "path:line: text".

    Args:
        pattern: A Python regular expression, matched against one line at a time.
        path: A file or folder, relative to the workspace root.
        glob: In a folder, search only files whose name or path matches this, such as "*.py".
        ignore_case: Match upper and lower case alike.
    """
    search = _Search(Workspace.of(ctx), _compile(pattern, ignore_case), ctx._legacy_encoding)
    shown: list[str] = []
    room = OUTPUT_CHARS
    with disk_errors(path):
        try:
            for match in search.matches(search.workspace.locate(path), glob):
                room -= len(match) + 1
                if room < 0:
                    shown.append(f"[Cut after {len(shown):,} matches. {_NARROW}]")
                    break
                shown.append(match)
        except TimeoutError:
            shown.append(f"[Stopped after {SEARCH_SECONDS:g} seconds, unfinished. {_NARROW}]")
    skipped = f"\n[Binary or unreadable files skipped: {search.skipped}.]" if search.skipped else ""
    return ("\n".join(shown) or "[No matches.]") + skipped + search.footnote


class _Search:
    def __init__(self, workspace: Workspace, pattern: regex.Pattern[str], legacy: str) -> None:
        self.workspace = workspace
        self.skipped = 0
        self.footnote = ""
        self._pattern = pattern
        self._legacy = legacy
        self._deadline = time.monotonic() + SEARCH_SECONDS

    def matches(self, top: Path, glob: str) -> Iterator[str]:
        if not top.is_dir():
            yield from self._matches_in(top, top)
            return
        for entry, place in self.workspace.walk(top):
            self._seconds_left()
            names = (entry.name, entry.relative_to(top).as_posix(), self.workspace.name_of(entry))
            # A star crosses folders here, so "**/" adds nothing but a demand for one more.
            if not any(fnmatchcase(name, glob.replace("**/", "*")) for name in names):
                continue
            try:
                if not place.is_dir():
                    yield from self._matches_in(entry, place)
            except TimeoutError:
                raise
            except (OSError, ToolError):
                self.skipped += 1

    def _matches_in(self, entry: Path, place: Path) -> Iterator[str]:
        name = self.workspace.name_of(entry)
        with self.workspace.open(place) as file:
            opened = text_lines(file, self._legacy)
            if opened is None:
                raise ToolError(f"{name} is a binary file, and cannot be searched.")
            lines, encoding = opened
            for number, line in enumerate(lines, 1):
                text = line.removesuffix("\n")
                if match := self._pattern.search(text, timeout=self._seconds_left()):
                    if note := footnote(encoding):
                        self.footnote = f"\n\n{name}: {note.strip()}"
                    yield f"{name}:{number}: {_excerpt(text, match.start())}"

    def _seconds_left(self) -> float:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        return left


def _compile(pattern: str, ignore_case: bool) -> regex.Pattern[str]:
    # Compiling writes counted repeats out in memory, before any timeout applies. Those on groups
    # can nest, and so multiply.
    repeats = regex.findall(r"(\)\s*)?\{(\d+)", pattern)
    on_groups = math.prod(max(1, int(count)) for group, count in repeats if group)
    on_others = max([1, *(int(count) for group, count in repeats if not group)])
    if on_groups * on_others > _MOST_REPEATS:
        raise ToolError(f"The pattern's counted repeats come to more than {_MOST_REPEATS:,}.")
    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, RecursionError, ValueError, KeyError) as error:
        raise ToolError(f"The pattern is not a valid regular expression: {error}.") from None


def _excerpt(line: str, index: int) -> str:
    start = word_start(line, max(0, index - _CONTEXT_CHARS))
    end = word_end(line, index + _CONTEXT_CHARS)
    return ("[…]" if start else "") + line[start:end] + ("[…]" if end < len(line) else "")
