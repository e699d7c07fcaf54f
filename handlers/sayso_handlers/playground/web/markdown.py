"""Renders Markdown as a tree of elements and texts, so that the page never parses HTML."""

from collections.abc import Iterator
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from sayso_handlers.standins.values import Json

Node = str | Json

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


@lru_cache(maxsize=1000)
def render_markdown(source: str) -> list[Node]:
    return _children(SyntaxTreeNode(_PARSER.parse(source)))


def _children(parent: SyntaxTreeNode) -> list[Node]:
    return [node for child in parent.children for node in _render(child)]


def _render(node: SyntaxTreeNode) -> Iterator[Node]:
    match node.type:
        case "text" | "text_special":
            yield node.content
        case "softbreak" | "hardbreak":
            yield _element("br", [])
        case "code_inline":
            yield _element("code", [node.content])
        case "fence" | "code_block":
            yield _element("pre", [node.content], language=node.info.strip())
        case "link" | "image":  # As in Slack, an image is a link, so nothing is fetched unasked.
            yield _element("a", _children(node), href=node.attrGet("href") or node.attrGet("src"))
        case "ordered_list":
            yield _element("ol", _children(node), start=node.attrGet("start"))
        case "th" | "td":
            align = str(node.attrGet("style") or "").removeprefix("text-align:")
            yield _element(node.tag, _children(node), align=align or None)
        case _ if node.type == "inline" or node.hidden:
            yield from _children(node)
        case _:
            yield _element(node.tag, _children(node))


def _element(tag: str, children: list[Node], **attributes: object) -> Json:
    return {"tag": tag, "attributes": attributes, "children": children}
