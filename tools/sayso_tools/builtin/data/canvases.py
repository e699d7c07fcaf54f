"""A Slack canvas, which downloads as HTML, as Markdown."""

import re

from sayso_tools.builtin.data.stored import Clean
from sayso_tools.builtin.data.texts import as_lines
from sayso_tools.contract import ToolError
from sayso_tools.host import Dataset

_OPENING = re.compile(rb"""\s*(<[^<>]*>\s*){0,20}<div class=["']quip-canvas-content""")


def is_canvas(data: bytes | bytearray) -> bool:
    return bool(_OPENING.match(data))


def read_canvas(data: bytes, clean: Clean) -> Dataset:
    from bs4 import BeautifulSoup

    from sayso_tools.builtin.web.pages import markdown_of

    page = BeautifulSoup(clean(data.decode(errors="replace")), "html.parser")
    for link in page.select("lnk"):
        link.name = "a"
    for item in page.select("li.checked"):
        item.insert(0, "[x] ")
    for image in page.select("img"):
        image["alt"] = f"[image: {image.get('alt') or 'not shown'}]"
    if not (text := markdown_of(page)):
        raise ToolError("The canvas is empty.")
    return as_lines(clean(text), "It is a canvas, as Markdown.")
