"""The blocks that Slack makes of a markdown block. The app never gets its Markdown back."""

from collections.abc import Iterator
from itertools import groupby

from markdown_it.tree import SyntaxTreeNode

from sayso_handlers.standins.values import Json

from .markdown import parse_markdown, stands_alone

STYLES = {"strong": "bold", "em": "italic", "code_inline": "code"}


def as_stored(message: Json) -> Json:
    """The message as events, clicks and the Web API report it."""
    if "blocks" not in message:
        return message
    return message | {"blocks": [each for block in message["blocks"] for each in _expand(block)]}


def _expand(block: Json) -> Iterator[Json]:
    if block.get("type") != "markdown":
        yield block
        return
    for is_alone, nodes in groupby(parse_markdown(block["text"]).children, stands_alone):
        if is_alone:
            yield from map(_own_block, nodes)
        else:
            yield _rich_text([part for node in nodes for part in _parts(node)])


def _own_block(node: SyntaxTreeNode) -> Json:
    if node.type == "hr":
        return {"type": "divider"}
    if node.type == "heading":
        text = "".join(run["text"] for run in _runs(node, {}))
        return {"type": "header", "text": {"type": "plain_text", "text": text}}
    rows = (row.children for row in node.walk() if row.type == "tr")
    return {"type": "table", "rows": [[_rich_text([_section(c)]) for c in row] for row in rows]}


def _parts(node: SyntaxTreeNode) -> Iterator[Json]:
    match node.type:
        case "fence" | "code_block":
            code = {"type": "text", "text": node.content.removesuffix("\n")}
            yield {"type": "rich_text_preformatted", "elements": [code]}
        case "blockquote":
            yield _section(node) | {"type": "rich_text_quote"}
        case "bullet_list" | "ordered_list":
            style = node.type.removesuffix("_list")
            items = [*map(_section, node.children)]
            yield {"type": "rich_text_list", "style": style, "elements": items}
        case _:
            yield _section(node)


def _rich_text(parts: list[Json]) -> Json:
    return {"type": "rich_text", "elements": parts}


def _section(node: SyntaxTreeNode) -> Json:
    return {"type": "rich_text_section", "elements": [*_runs(node, {})]}


def _runs(node: SyntaxTreeNode, style: Json) -> Iterator[Json]:
    if node.type in STYLES:
        style = style | {STYLES[node.type]: True}
    link = {"type": "link", "url": node.attrs["href"]} if node.type == "link" else {}
    for child in node.children:
        if child.type.endswith("break") or (child.block and child.previous_sibling):
            yield {"type": "text", "text": "\n"}
        yield from (run | link for run in _runs(child, style))
    if node.token and not node.children and node.content:
        yield {"type": "text", "text": node.content} | ({"style": style} if style else {})
