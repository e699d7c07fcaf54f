"""Reads Markdown as a tree of blocks, each with its source and a form that is safe to send."""

import re
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.tree import SyntaxTreeNode

from sayso_handlers.slack.text.escaping import defuse
from sayso_handlers.slack.text.markdown_inline import escape_inline

# markdown-it is quadratic on some input, so its work is rationed. A step is about one line tried
# or one token made; an ordinary answer takes a step for every five to ten characters.
_MAX_STEPS = 150_000
_MAX_DEPTH = 40

_CELL_BORDER = re.compile(r"(?<!\\)\|")


class TooTangledError(Exception):
    """The text nests too deeply, or would take too long to parse."""


@dataclass(frozen=True)
class MarkdownBlock:
    node: SyntaxTreeNode
    document_lines: list[str]
    safe_document_lines: list[str]

    @property
    def span(self) -> slice:
        return _span(self.node, self.document_lines)

    @property
    def lines(self) -> list[str]:
        return self.document_lines[self.span]

    @property
    def safe_lines(self) -> list[str]:
        return self.safe_document_lines[self.span]

    @property
    def children(self) -> list["MarkdownBlock"]:
        return [self._for(child) for child in self.node.children]

    @property
    def tables(self) -> list["MarkdownBlock"]:
        return [self._for(node) for node in self.node.walk() if node.type == "table"]

    @property
    def columns(self) -> int:
        """How many columns this table has."""
        header_row = self.node.children[0].children[0]
        return len(header_row.children)

    def _for(self, node: SyntaxTreeNode) -> "MarkdownBlock":
        return MarkdownBlock(node, self.document_lines, self.safe_document_lines)


class Reader:
    """Parses one answer, and any fragments cut from it, on one ration of work."""

    def __init__(self) -> None:
        self._steps = 0

    def blocks(self, text: str) -> list[MarkdownBlock]:
        self.spend(len(text) // 20 + text.count("\n") // 4)
        tokens = _PARSER.parse(text + "\n", {"reader": self})
        self.spend(len(tokens))
        root = SyntaxTreeNode(tokens)
        lines = text.split("\n")
        return MarkdownBlock(root, lines, _safe_lines(root, lines)).children

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS:
            raise TooTangledError


def _meter(state: StateBlock, _start: int, _end: int, _silent: bool) -> bool:
    """A parser rule that matches nothing, but is asked about every line."""
    state.env["reader"].spend(1)
    if state.level > _MAX_DEPTH or len(state.tokens) > _MAX_STEPS:
        raise TooTangledError
    return False


# HTML is escaped, so it is read as prose. So are link definitions, which would leave no token.
_PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": 2 * _MAX_DEPTH})
_PARSER.enable("table").disable(["reference", "inline"])
_PARSER.block.ruler.before("table", "meter", _meter, {"alt": ["paragraph", "blockquote"]})


def _span(node: SyntaxTreeNode, lines: list[str]) -> slice:
    """The node's lines, without the blank ones that trail it."""
    assert node.map is not None
    start, stop = node.map
    while stop > start + 1 and not lines[stop - 1].strip(" \t"):
        stop -= 1
    return slice(start, stop)


def _safe_lines(root: SyntaxTreeNode, lines: list[str]) -> list[str]:
    """One entry for each source line. A fence's missing closer shares its last line's entry."""
    safe = lines.copy()
    for node in root.walk():
        if node.type not in ("paragraph", "heading", "tr", "fence", "code_block"):
            continue
        span = _span(node, lines)
        source = "\n".join(lines[span])
        if node.type == "tr":  # A code span ends with its cell.
            escaped = "|".join(map(escape_inline, _CELL_BORDER.split(source)))
        elif node.type in ("paragraph", "heading"):
            escaped = escape_inline(source)
        else:
            escaped = defuse(source)
        safe[span] = escaped.split("\n")
        if node.type == "fence" and not _is_closed(node):
            safe[span.stop - 1] += "\n" + _closer(lines[span.start], node.markup)
    return safe


def _is_closed(fence: SyntaxTreeNode) -> bool:
    assert fence.map is not None
    start, stop = fence.map
    return stop - start == fence.content.count("\n") + 2


def _closer(opening_line: str, marker: str) -> str:
    """The line that closes a fence, inside the same quotes and list items as its opener."""
    margin = opening_line[: opening_line.index(marker)]
    margin = re.sub(r">(?=[^\s>])", "> ", margin)  # A quote takes the first space after it.
    return re.sub(r"[^\s>]", " ", margin) + marker
