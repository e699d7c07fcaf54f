"""A web page as Markdown."""

from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from bs4.dammit import EncodingDetector
from markdownify import MarkdownConverter

_UNREAD = "script, style, template, svg, iframe, nav, title, [hidden]"
_NO_TEXT = "[The page has no text. It may need JavaScript.]"


def declared_charset(html: bytes) -> str | None:
    return EncodingDetector.find_declared_encoding(html[:2_048], is_html=True)


def readable(html: str, url: str) -> str:
    page = BeautifulSoup(html, "html.parser")
    title = page.title.get_text(strip=True) if page.title else ""
    for element in page.select(_UNREAD):
        element.extract()
    for link in page.select("a[href]"):
        with suppress(ValueError):
            link["href"] = urljoin(url, str(link["href"]))
    return f"{title}\n\n{markdown_of(page)}".strip() or _NO_TEXT


def markdown_of(page: BeautifulSoup) -> str:
    for image in page.select("img"):  # Its source may be a megabyte of base64.
        image.replace_with(str(image.get("alt") or ""))
    converter = MarkdownConverter(
        heading_style="ATX", escape_underscores=False, escape_asterisks=False
    )
    try:
        return converter.convert_soup(page).strip()
    except (RecursionError, ValueError):
        return page.get_text("\n", strip=True)
