"""Whoever reaches the page can run real tools as anyone, so no other site may."""

import re

from aiohttp import web
from aiohttp.typedefs import Handler

# Any port, so that a forwarded one works. It is the name that gives DNS rebinding away.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?")

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' https:",  # For image blocks. An image in Markdown is only ever a link.
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


@web.middleware
async def refuse_other_sites(request: web.Request, handler: Handler) -> web.StreamResponse:
    host = request.headers.get("Host", "")
    if not _LOOPBACK.fullmatch(host):
        raise web.HTTPForbidden(text="The playground answers only as 127.0.0.1 or localhost.")
    origin = request.headers.get("Origin")
    only_reads = request.method in ("GET", "HEAD") and "Upgrade" not in request.headers
    if origin != f"http://{host}" and not (origin is None and only_reads):
        raise web.HTTPForbidden(text="The playground answers only its own page.")
    return await handler(request)


async def add_security_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
