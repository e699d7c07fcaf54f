"""The page's routes, on loopback."""

import errno
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from urllib.parse import quote

from aiohttp import web

from sayso.settings import ConfigError

from ..stage import Stage
from .actions import perform
from .guards import add_security_headers, refuse_other_sites
from .live import serve_live

STATIC = Path(__file__).with_name("static")
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_MAX_BODY = 30_000_000  # The composer's largest upload, in base64.


@asynccontextmanager
async def serve_page(stage: Stage, port: int) -> AsyncIterator[str]:
    """Yield the page's URL. Port 0 picks a free one."""
    app = web.Application(middlewares=[refuse_other_sites], client_max_size=_MAX_BODY)
    app.on_response_prepare.append(add_security_headers)
    app.router.add_get("/", _index)
    app.router.add_static("/static", STATIC)
    app.router.add_get("/live", partial(serve_live, stage))
    app.router.add_post("/do/{action}", partial(perform, stage))
    app.router.add_post("/sign-out", _sign_out)
    app.router.add_get("/files/{id}", partial(_download, stage))

    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05)
    await runner.setup()
    try:
        await _listen(runner, port)
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/"
    finally:
        await runner.cleanup()


async def _listen(runner: web.AppRunner, port: int) -> None:
    try:
        await web.TCPSite(runner, "127.0.0.1", port).start()
    except OSError as error:
        problem = (
            "is in use, perhaps by another playground"
            if error.errno == errno.EADDRINUSE
            else f"cannot be used ({error.strerror})"
        )
        raise ConfigError(
            f"Port {port} {problem}. Choose another with --port, or any free one with --port 0."
        ) from None


async def _index(_: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "index.html")


async def _sign_out(_: web.Request) -> web.Response:
    """One browser plays everyone, so the bot must forget whose it was. Cookies ignore ports."""
    response = web.json_response({})
    response.del_cookie("sayso")
    return response


async def _download(stage: Stage, request: web.Request) -> web.Response:
    try:
        name, media_type, data = stage.slack.file_data(request.match_info["id"])
    except KeyError:
        raise web.HTTPNotFound from None
    # Only a picture keeps its media type, or an uploaded page would run with this page's origin.
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return web.Response(
        body=data,
        content_type=media_type if media_type in _PICTURES else "application/octet-stream",
        headers={"Content-Disposition": disposition},
    )
