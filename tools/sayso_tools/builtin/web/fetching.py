"""Read a URL, with each hop under the same guards."""

from dataclasses import replace

from yarl import URL

from sayso_tools.builtin.data import read_pdf_text
from sayso_tools.builtin.web.addresses import Guard, resolves_privately
from sayso_tools.builtin.web.client import HttpResponse, RequestFailed, Unreachable, send
from sayso_tools.builtin.web.config import Fetch
from sayso_tools.builtin.web.pages import declared_charset, readable
from sayso_tools.builtin.web.urls import hostname, web_url
from sayso_tools.contract import Output, ToolError
from sayso_tools.support.calling import in_own_thread

MOST_REDIRECTS = 10
LARGEST_PAGE = 5_000_000
"""Parsing cannot be cancelled, and takes many times a page's size in memory."""

_REDIRECTS = (301, 302, 303, 307, 308)


async def fetch(url: URL, config: Fetch, legacy: str) -> str | Output:
    asked = hostname(url)
    for _ in range(MOST_REDIRECTS + 1):
        response = await _get(url, config)
        if response.status not in _REDIRECTS or not response.location:
            return await _result(url, response, legacy)
        try:
            url = web_url(url.join(URL(response.location)))
        except ValueError:
            raise ToolError("It redirects to something that is not a plain web address.") from None
        if hostname(url) != asked and not config.lists(url):
            return f"It redirects to another host, which was not fetched: {url}"
    raise ToolError(f"It redirects more than {MOST_REDIRECTS} times.")


async def _get(url: URL, config: Fetch) -> HttpResponse:
    guard = Guard(config.allow_networks)
    private = ToolError(
        f"{hostname(url)} has a private address. fetch_url reaches only public ones, and "
        "those that an admin lists in tools.fetch.allow_networks."
    )
    if config.proxy and await resolves_privately(hostname(url), config.allow_networks):
        raise private
    try:
        # The only socket is then the one to the proxy, which an admin chose.
        factory = None if config.proxy else guard
        return await send("GET", url, proxy=config.proxy, socket_factory=factory)
    except Unreachable:
        if not guard.has_refused:
            raise
        raise private from None
    except RequestFailed as error:
        raise ToolError(str(error)) from None


async def _result(url: URL, response: HttpResponse, legacy: str) -> str | Output:
    is_page = response.media_type in ("text/html", "application/xhtml+xml")
    if response.status >= 300:
        raise ToolError(response.status_line if is_page else await response.complaint(legacy))
    if response.body[:1024].lstrip().startswith(b"%PDF-"):
        return await read_pdf_text(response.body)
    if is_page and not response.charset:
        response = replace(response, charset=declared_charset(response.body))
    result = await response.result(legacy)
    if not (is_page and isinstance(result, str)):
        return result
    if len(result) > LARGEST_PAGE:
        return f"[The page is too large to convert, so this is its HTML.]\n{result}"
    return await in_own_thread(lambda: readable(result, str(url)))
