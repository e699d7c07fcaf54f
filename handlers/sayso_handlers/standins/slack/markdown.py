"""How Slack reads a markdown block."""

import html
import re

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")
CODE_SPAN_OR_ENTITY = re.compile(r"(?<![`\\])(`+)(?!`).+?(?<!`)\1(?!`)|(?P<entity>&#?\w+;)")


def expanded_block_count(markdown: str) -> int:
    """Each heading, rule and table becomes a block, as does each stretch between them."""
    count, in_stretch = 0, False
    for node in parse_markdown(markdown).children:
        if stands_alone(node) or not in_stretch:
            count += 1
        in_stretch = not stands_alone(node)
    return count


def stands_alone(node: SyntaxTreeNode) -> bool:
    return node.type in ("heading", "hr", "table")


def tables(markdown: str) -> list[list[list[str]]]:
    """Each table, as rows of cell texts."""
    return [
        [
            [cell.children[0].content for cell in row.children]
            for row in table.walk()
            if row.type == "tr"
        ]
        for table in parse_markdown(markdown).walk()
        if table.type == "table"
    ]


def decode_entities(markdown: str) -> str:
    """Entities inside code are shown as typed."""
    code_lines = {
        number
        for token in PARSER.parse(markdown)
        if token.type in ("fence", "code_block") and token.map
        for number in range(*token.map)
    }
    return "\n".join(
        line if number in code_lines else CODE_SPAN_OR_ENTITY.sub(_decode, line)
        for number, line in enumerate(re.split(r"\r\n?|\n", markdown))
    )


def _decode(match: re.Match[str]) -> str:
    return html.unescape(match[0]) if match["entity"] else match[0]


def parse_markdown(markdown: str) -> SyntaxTreeNode:
    return SyntaxTreeNode(PARSER.parse(markdown))
