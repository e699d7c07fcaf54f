"""A small page for a phone. Its address may hold a code, so nothing keeps it or passes it on."""

from base64 import b64encode
from hashlib import sha256
from html import escape

from aiohttp import web

_STYLE = (
    ":root{color-scheme:light dark}"
    "body{font:1.1rem/1.5 system-ui,sans-serif;max-width:30rem;margin:12vh auto;padding:0 1.25rem;"
    "overflow-wrap:anywhere}h1{font-size:1.5rem;line-height:1.2}"
    "a{display:inline-block;padding:.75rem 1.25rem;border-radius:.5rem;background:#007a5a;"
    "color:#fff;font-weight:600;text-decoration:none}"
)
_STYLE_HASH = b64encode(sha256(_STYLE.encode()).digest()).decode()
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def page(
    title: str, text: str, *, status: int = 200, link: tuple[str, str] | None = None
) -> web.Response:
    """`link` is a label and an address."""
    button = f'<p><a href="{escape(link[1])}">{escape(link[0])}</a></p>' if link else ""
    html = (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)} · Sayso</title><style>{_STYLE}</style>"
        f"<main><h1>{escape(title)}</h1><p>{escape(text)}</p>{button}</main></html>"
    )
    return web.Response(status=status, text=html, content_type="text/html", headers=_HEADERS)


def redirect(url: str) -> web.Response:
    return web.Response(status=303, headers=_HEADERS | {"Location": url})
