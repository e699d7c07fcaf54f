"""`fetch_url`.

fetching, pages           reads a URL, and turns a page into Markdown
addresses, urls, config   where it may go
client                    one HTTP request, which declared tools use too
"""

from dataclasses import replace
from importlib import import_module
from typing import Annotated

from pydantic import AfterValidator, Field

from sayso_tools.builtin.web.config import Fetch
from sayso_tools.builtin.web.urls import hostname, web_url
from sayso_tools.contract import Arguments, Output, Tool, ToolContext
from sayso_tools.python.decorator import make_tool
from sayso_tools.support.calling import in_own_thread

_Url = Annotated[str, Field(max_length=8_000), AfterValidator(lambda url: str(web_url(url)))]


def web_tools(config: Fetch) -> list[Tool]:
    async def fetch_url(url: _Url, ctx: ToolContext) -> str | Output:
        """Read a public web page as Markdown, or a text, JSON, CSV or image file as it is.

        Args:
            url: The whole address, with https:// or http://.
        """
        # Its libraries are slow to import: not at start-up, and not on the event loop.
        await in_own_thread(lambda: import_module("sayso_tools.builtin.web.fetching"))
        from sayso_tools.builtin.web.fetching import fetch

        return await fetch(web_url(url), config, ctx._legacy_encoding)

    def describe(url: str, ctx: ToolContext) -> str:
        return f"Fetch a page from {hostname(web_url(url))}"

    def needs_approval(arguments: Arguments) -> bool:
        """A URL can carry data out. The arguments may not have been validated yet."""
        try:
            return not config.lists(web_url(arguments["url"]))
        except (KeyError, ValueError):
            return True

    tool = make_tool(fetch_url, risk="read", describe=describe, targets=["url"], built_in=True)
    # The docstring is in the fingerprint that open cards hold, so news of PDFs goes here.
    description = f"{tool.description} A PDF comes as its text."
    return [replace(tool, description=description, needs_approval=needs_approval)]
