"""The unified diff on an approval card."""

import difflib
import io
import re
from collections.abc import Iterable
from itertools import takewhile

_CONTEXT_LINES = 3


def unified_diff(before: str, after: str, old_name: str, new_name: str) -> str:
    old, new = io.StringIO(before).readlines(), io.StringIO(after).readlines()
    # On a long, repetitive file difflib is slow or reports too much, so it gets only the middle.
    head = _shared_lines(old, new)
    tail = _shared_lines(reversed(old[head:]), reversed(new[head:]))
    head, tail = max(0, head - _CONTEXT_LINES), max(0, tail - _CONTEXT_LINES)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    rows = difflib.unified_diff(old, new, old_name, new_name, n=_CONTEXT_LINES)
    return "".join(_finish(row, head) for row in rows)


def _shared_lines(old: Iterable[str], new: Iterable[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))


def _finish(row: str, lines_skipped: int) -> str:
    if row.startswith("@@"):
        return re.sub(r"(?<=[-+])\d+", lambda line: str(int(line[0]) + lines_skipped), row)
    return row if row.endswith("\n") else f"{row}\n\\ No newline at end of file\n"
