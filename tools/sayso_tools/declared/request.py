"""An HTTP request from the config, with each value kept in its place."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlencode

from yarl import URL

from sayso_tools.connections.config import is_safe_for_tokens
from sayso_tools.contract import Arguments, InvalidArguments, ToolContext, ToolError
from sayso_tools.declared.config import RequestTable
from sayso_tools.declared.signature import Mistake, Placeholders
from sayso_tools.declared.templates import Template, fill_table, fillings, map_templates
from sayso_tools.waits import NeedsSignIn

if TYPE_CHECKING:
    from sayso_tools.builtin.web.client import HttpResponse

_ORIGIN = re.compile(r"https?://(?:[\w.-]+|\[[\da-f:.]+\])(?::\d+)?(?=[/?]|\Z)", re.A | re.I)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_UNAUTHORIZED = 401
_FRAMING = ("content-length", "transfer-encoding")
_URL_SYNTAX = "%/:?&=@!$'()*+,;[]"


@dataclass(frozen=True)
class HttpRequest:
    url: str
    headers: list[tuple[str, str]]
    body: Any


class RequestTemplate:
    def __init__(
        self,
        table: RequestTable,
        placeholders: Placeholders,
        proxy: str | None,
        reserved_header: str = "",
        *,
        is_signed_in: bool = False,
    ) -> None:
        _check_url(table.url, placeholders, is_signed_in)
        _check_headers(table, placeholders, [reserved_header, "authorization" * is_signed_in])
        for name, text in table.query.items():
            placeholders.check(f"query.{name}", [text], arrays=True)
        map_templates(
            table.body, lambda text: placeholders.check("body", [text], arrays=text.is_placeholder)
        )
        self._table, self._proxy, self._is_signed_in = table, proxy, is_signed_in
        parts = {key: getattr(table, key) for key in ("url", "query", "headers", "body")}
        self._masked = table.model_copy(update=map_templates(parts, Template.masked))

    def check(self, arguments: Arguments) -> None:
        for name in self._table.url.names:
            if arguments[name] == "":
                raise InvalidArguments.of(name, "it cannot be empty.")
        if _has_dot_segment(_url(self._table, arguments)):
            names = ", ".join(self._table.url.names)
            raise InvalidArguments.of(names, '"." and ".." would change the path.')
        for name in (name for text in self._table.headers.values() for name in text.names):
            if _CONTROL.search(str(arguments[name])):
                raise InvalidArguments.of(name, "it must be one line of plain text.")

    def show(self, arguments: Arguments) -> str:
        request = _request(self._masked, arguments)
        url = re.sub(r"(?:\$|%24)%7B(\w+)%7D", r"${\1}", request.url)
        lines = [f"{self._table.method} {url}", *map(": ".join, request.headers)]
        if request.body is not None:
            lines += ["", json.dumps(request.body, ensure_ascii=False, indent=2)]
        return "\n".join(lines)

    async def send(
        self, arguments: Arguments, ctx: ToolContext, more_headers: Sequence[tuple[str, str]] = ()
    ) -> "HttpResponse":
        from sayso_tools.builtin.web.client import send  # aiohttp is slow to import.

        request = _request(self._table, arguments)
        url, headers = URL(request.url, encoded=True), [*request.headers, *more_headers]
        if self._is_signed_in:
            if not ctx.access_token:
                raise ToolError("Nobody can be signed in here, so nothing was sent.")
            headers.append(("Authorization", f"Bearer {ctx.access_token}"))
        response = await send(
            self._table.method, url, headers=headers, json=request.body, proxy=self._proxy
        )
        if self._is_signed_in and response.status == _UNAUTHORIZED:
            raise NeedsSignIn
        return response


def stand_ins(names: Iterable[str]) -> Arguments:
    """For values that are not known yet. They are shown as variables are."""
    return {name: f"${{{name}}}" for name in names}


def _request(table: RequestTable, arguments: Arguments) -> HttpRequest:
    headers = [(name, text.strip()) for name, text in fill_table(table.headers.items(), arguments)]
    return HttpRequest(_url(table, arguments), headers, _body(table.body, arguments))


def _url(table: RequestTable, arguments: Arguments) -> str:
    url = quote(table.url.fill(arguments, partial(quote, safe="")), safe=_URL_SYNTAX)
    query = urlencode(fill_table(table.query.items(), arguments), quote_via=quote)
    return f"{url}{'&' if '?' in url else '?'}{query}" if query else url


def _has_dot_segment(url: str) -> bool:
    """After decoding, since some servers decode a slash before they resolve the path."""
    return not {".", ".."}.isdisjoint(re.split(r"[/\\;]", unquote(url.partition("?")[0])))


def _body(node: Any, arguments: Arguments) -> Any:
    """None for what is left out. TOML has no null, so that can mean nothing else."""
    if isinstance(node, dict):
        entries = {key: _body(item, arguments) for key, item in node.items()}
        return {key: item for key, item in entries.items() if item is not None}
    if isinstance(node, list):
        return [item for each in node if (item := _body(each, arguments)) is not None]
    if not isinstance(node, Template):
        return node
    if node.is_placeholder:
        return arguments[node.names[0]]
    return node.fill(arguments) if fillings([node], arguments) else None


def _check_url(url: Template, placeholders: Placeholders, is_signed_in: bool) -> None:
    placeholders.check("url", [url], arrays=False, optional=False)
    sample = url.fill(dict.fromkeys(url.names, "x"))
    origin = _ORIGIN.match(sample)
    if url.names and len(url.opening) <= (origin.end() if origin else len("https://")):
        raise Mistake("url", "a parameter cannot choose the host. Put it after the first slash.")
    if not origin or not _parses(origin[0]):
        raise Mistake("url", 'expected "https://HOST/PATH". Credentials go in headers.')
    if is_signed_in and not is_safe_for_tokens(origin[0]):
        raise Mistake("url", "a connection's token goes only to https://, or to this machine.")
    if "#" in sample or _CONTROL.search(sample) or _has_dot_segment(sample):
        raise Mistake("url", 'it cannot hold "#", a line break, or "." or ".." as a folder.')


def _parses(origin: str) -> bool:
    try:
        return bool(URL(origin).port)
    except ValueError:
        return False


def check_header_name(key: str, name: str) -> None:
    if not _HEADER_NAME.fullmatch(name):
        raise Mistake(key, "this is not the name of a header.")


def _check_headers(table: RequestTable, placeholders: Placeholders, reserved: list[str]) -> None:
    for name, text in table.headers.items():
        key = f"headers.{name}"
        placeholders.check(key, [text], arrays=False)
        check_header_name(key, name)
        if name.lower() in (*_FRAMING, *map(str.lower, reserved)):
            raise Mistake(key, "Sayso sets this header. Remove it.")
        if name.lower() == "host" and text.names:
            raise Mistake(key, "a parameter cannot choose the host.")
        if _CONTROL.search(text.fill(dict.fromkeys(text.names, "x")).strip()):
            raise Mistake(key, "it must be one line of plain text.")
