"""Splits a Markdown answer into parts that each fit one Slack `markdown` block.

Blocks that fit are kept as written. One that does not is cut into fragments, and those are parsed
afresh, so that each is escaped as Slack will read it: alone, without what came before.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from sayso_handlers.slack.text.escaping import WORD_JOINER, clip, defuse, width
from sayso_handlers.slack.text.markdown_blocks import MarkdownBlock, Reader, TooTangledError
from sayso_handlers.slack.text.markdown_inline import escape_inline

MIN_LIMIT = 32
MAX_BLOCKS = 45
MAX_TABLE_ROWS = 100
MAX_TABLE_COLUMNS = 20
MAX_TABLE_WIDTH = 10_000

_ITEM_MARKER = re.compile(r" *(?:[-+*]|(?P<number>\d+[.)]))(?: {1,4}(?! )|[ \t]?)")
_QUOTE_MARKER = re.compile(r"^ {0,3}> ?", re.MULTILINE)
_BLOCK_MARKER = re.compile(r"(?:[-+*]|#+|\d+[.)])\s|>|```|~~~")
_SPAN = re.compile(r"`[^`\n]+`|\*\*[^*\n]+\*\*|\[[^\[\]\n]+\]\(")


@dataclass(frozen=True)
class _Piece:
    """Safe Markdown that is within the limits by itself."""

    text: str
    tables: int = 0
    blocks: int = 1
    gap: str | None = None  # What parted it from the piece before, if they were neighbours.
    continues_list: bool = False


def split_markdown(text: str, limit: int = 11_000) -> list[str]:
    """The answer as safe parts, in order, each for a message of its own."""
    if limit < MIN_LIMIT:
        raise ValueError(f"The limit must be at least {MIN_LIMIT}, to leave room for fences.")
    if not text.strip():
        return []
    # The parser does the same, and its line numbers have to match ours.
    text = re.sub(r"\r\n?", "\n", text).replace("\0", "\ufffd").removesuffix("\n")
    try:
        pieces = list(_Splitter(Reader(), limit).split(text))
    except TooTangledError:
        pieces = list(_split_code(text, limit))
    return [part.text for part in _pack(pieces, limit) if part.text.strip()]


def _pack(pieces: Iterable[_Piece], limit: int) -> list[_Piece]:
    parts: list[_Piece] = []
    for piece in pieces:
        if parts and (joined := _join(parts[-1], piece, limit)):
            parts[-1] = joined
        else:
            parts.append(piece)
    return parts


def _join(first: _Piece, second: _Piece, limit: int) -> _Piece | None:
    if second.gap is None and second.text.startswith((" ", "\t")):
        return None  # A list above would adopt it, and its code could turn into prose.
    text = first.text + (second.gap or "\n\n") + second.text
    tables = first.tables + second.tables
    blocks = first.blocks + (0 if second.continues_list else second.blocks)
    if width(text) > limit or tables > 1 or blocks > MAX_BLOCKS:
        return None
    return replace(first, text=text, tables=tables, blocks=blocks)


@dataclass(frozen=True)
class _Splitter:
    reader: Reader
    limit: int

    def split(self, text: str) -> Iterator[_Piece]:
        return self._siblings(self.reader.blocks(text))

    def _siblings(self, blocks: list[MarkdownBlock]) -> Iterator[_Piece]:
        previous_stop = None
        for block in blocks:
            text, tables = "\n".join(block.safe_lines), block.tables
            if width(text) > self.limit or len(tables) > 1 or not all(map(_table_fits, tables)):
                yield from self._oversized(block)
                previous_stop = None
                continue
            piece = _Piece(text, len(tables))
            if previous_stop is not None:
                gap = "\n" if block.span.start == previous_stop else "\n\n"
                piece = replace(piece, gap=gap, continues_list=block.node.type == "list_item")
            yield piece
            previous_stop = block.span.stop

    def _oversized(self, block: MarkdownBlock) -> Iterator[_Piece]:
        node = block.node
        match node.type:
            case "fence" | "code_block":
                return _split_code(node.content, self.limit, node.markup or "```", node.info)
            case "table":
                return _split_table(block, self.limit)
            case "bullet_list" | "ordered_list":
                return self._siblings(block.children)
            case "list_item":
                return self._item(block)
            case "blockquote":
                return self._quote(block)
        return self._prose("\n".join(block.lines))

    def _item(self, item: MarkdownBlock) -> Iterator[_Piece]:
        """An indent means nothing in a new message, so what the item holds moves to the margin."""
        lines, children = item.lines, item.children
        marker = _ITEM_MARKER.match(lines[0])
        assert marker is not None
        if children and children[0].node.type == "paragraph":
            lead_length = children[0].span.stop - item.span.start
            yield from self._prose("\n".join(lines[:lead_length]))
            body = lines[lead_length:]
        else:
            if marker["number"]:
                yield _Piece(marker["number"])
            body = [" " * marker.end() + lines[0][marker.end() :], *lines[1:]]
        indent = re.compile(rf"\A(?:\t{{{(marker.end() + 3) // 4}}}| {{0,{marker.end()}}})")
        yield from self.split("\n".join(indent.sub("", line) for line in body))

    def _quote(self, quote: MarkdownBlock) -> Iterator[_Piece]:
        room = max(self.limit * 3 // 4, MIN_LIMIT)  # The rest is for the markers.
        inside = _QUOTE_MARKER.sub("", "\n".join(quote.lines))
        for part in _pack(replace(self, limit=room).split(inside), room):
            quoted = "> " + part.text.replace("\n", "\n> ")
            # A marker shifts tab stops, which decide what is code.
            can_quote = width(quoted) <= self.limit and "\t" not in quoted
            yield _Piece(quoted, part.tables) if can_quote else part

    def _prose(self, text: str) -> Iterator[_Piece]:
        fragments = _cut(text, self.limit - len(WORD_JOINER), _prose_break, escape_inline)
        for index, fragment in enumerate(map(str.strip, fragments)):
            # What stood in the middle of a paragraph must not open a block of its own.
            guard = WORD_JOINER if index and _BLOCK_MARKER.match(fragment) else ""
            yield from self.split(guard + fragment)


def _table_fits(table: MarkdownBlock) -> bool:
    return table.columns <= MAX_TABLE_COLUMNS and _rows_fit(table.safe_lines, MAX_TABLE_WIDTH)


def _rows_fit(lines: list[str], limit: int) -> bool:
    rows = len(lines) - 1  # The rule under the header is not a row.
    return rows <= MAX_TABLE_ROWS and width("\n".join(lines)) <= min(limit, MAX_TABLE_WIDTH)


def _split_table(table: MarkdownBlock, limit: int) -> Iterator[_Piece]:
    header, rows = table.safe_lines[:2], table.safe_lines[2:]
    widest_row = max(rows, key=width, default="")
    if table.columns > MAX_TABLE_COLUMNS or not _rows_fit([*header, widest_row], limit):
        yield from _split_code("\n".join(table.lines), limit)
        return
    lines = header
    for row in rows:
        if not _rows_fit([*lines, row], limit):
            yield _Piece("\n".join(lines), tables=1)
            lines = header
        lines = [*lines, row]
    yield _Piece("\n".join(lines), tables=1)


def _split_code(code: str, limit: int, marker: str = "```", info: str = "") -> Iterator[_Piece]:
    # An opener is not repeated if it leaves no room, or could be read as a table's header.
    if width(defuse(marker + info + marker)) > limit // 2 or "|" in info:
        code, marker, info = f"{info}\n{code}" if info else code, "```", ""

    def fenced(fragment: str) -> str:
        body = fragment.removesuffix("\n")
        fence = _fence_for(body, marker)
        return defuse(f"{fence}{info}\n{body}\n{fence}")

    return (_Piece(fenced(fragment)) for fragment in _cut(code, limit, _code_break, fenced))


def _fence_for(code: str, marker: str) -> str:
    """The marker, made longer than any line of the code that would close it."""
    closers = re.findall(rf"^[ \t]*({marker[0]}+)[ \t]*$", code, re.MULTILINE)
    return marker[0] * max([len(marker), *(len(closer) + 1 for closer in closers)])


def _cut(
    text: str, limit: int, find_break: Callable[[str], int], render: Callable[[str], str]
) -> Iterator[str]:
    """Fragments that join back to the text, each within the limit once rendered."""
    start, room = 0, limit
    while start < len(text):
        room = min(limit, room * 5 // 4 + 1)  # What fitted last time is a good first guess.
        while True:
            fragment = clip(text[start : start + room], room)
            if start + len(fragment) < len(text):
                fragment = fragment[: find_break(fragment) or None]
            rendered_width = width(render(fragment))
            if rendered_width <= limit:
                break
            room = width(fragment) * limit // rendered_width
        yield fragment
        start += len(fragment)


def _code_break(code: str) -> int:
    return code.rfind("\n") + 1


def _prose_break(prose: str) -> int:
    """After a late line end, else a late space, outside spans if possible. Zero if none."""
    middle = len(prose) // 2
    late = prose[middle:]
    masked = _SPAN.sub(lambda span: "x" * len(span[0]), prose)[middle:]
    # An opener that is left over belongs to a span that the limit cuts through.
    outside_spans = re.split(r"`|\*\*|\[", masked, maxsplit=1)[0]
    for candidate, separator in ((late, "\n"), (outside_spans, " "), (late, " ")):
        if separator in candidate:
            return middle + candidate.rindex(separator) + 1
    return 0
