"""Read a stored result a page at a time."""

import io
import re
from collections.abc import Iterator

from sayso_tools.builtin.data.texts import count_lines
from sayso_tools.contract import ToolError
from sayso_tools.support.words import counted

_PAGE_BYTES = 20_000
_PAGE_LINES = 400
_PIECE = 2000  # Characters. A longer line comes in pieces, so that none is out of reach.
_CONTEXT = 200

Piece = tuple[int, int, str]


def read_page(body: bytes, line: int, char: int, search: str) -> str:
    total = count_lines(body)
    if not 1 <= line <= total or char < 1:
        raise ToolError(f"It has {counted(total, 'line')}. Lines and characters count from 1.")
    shown: list[str] = []
    room = _PAGE_BYTES
    for number, at, text in _pieces(body, line, char - 1, search[:_PIECE]):
        entry = f"{number}, char {at + 1}: {text}" if at else f"{number}: {text}"
        room -= len(entry.encode()) + 1
        if room < 0 or len(shown) == _PAGE_LINES:
            where = f"line={number}" + (f", char={at + 1}" if at else "")
            return "\n".join([*shown, f"[There is more, of {total:,} lines. Go on with {where}.]"])
        shown.append(entry)
    ending = f"No {'more ' if shown else ''}matches" if search else "The end"
    return "\n".join([*shown, f"[{ending}. It has {counted(total, 'line')}.]"])


def _pieces(body: bytes, line: int, start: int, search: str) -> Iterator[Piece]:
    find = re.compile(re.escape(search), re.I).search
    for number, raw in enumerate(io.BytesIO(body), start=1):
        if number < line:
            continue
        text = raw.decode().removesuffix("\n").removesuffix("\r")
        at = start if number == line else 0
        if not search:
            for each in range(at, len(text) or 1, _PIECE):
                yield number, each, text[each : each + _PIECE]
            continue
        while match := find(text, at):
            begin, end = at, len(text)
            if end - begin > _PIECE:
                begin, end = max(match.start() - _CONTEXT, at), match.end() + _CONTEXT
                if cut := find(
                    text, max(end - len(search) + 1, match.end()), end + len(search) - 1
                ):
                    end = cut.end()  # Do not stop in the middle of the next match.
            yield number, begin, text[begin:end]
            at = end
