"""The HTTP server: health and, without Socket Mode, Slack's signed requests."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.async_app import AsyncApp
from slack_sdk.signature import SignatureVerifier

from sayso.facade import monitoring
from sayso.settings import ConfigError

Address = tuple[str, int]

_MAX_REQUEST_BYTES = 4 * 1024 * 1024
_BACKLOG = 1024  # After a restart, every long poll connects at once.


def health_routes(is_ready: Callable[[], bool]) -> list[web.RouteDef]:
    async def alive(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def ready(_: web.Request) -> web.Response:
        return (
            web.Response(text="ok\n")
            if is_ready()
            else web.Response(status=503, text="not ready\n")
        )

    return [web.get("/healthz", alive), web.get("/readyz", ready)]


def slack_route(app: AsyncApp, signing_secret: str) -> web.RouteDef:
    verifier = SignatureVerifier(signing_secret)

    async def receive(request: web.Request) -> web.Response:
        try:
            signed = verifier.is_valid_request(await request.read(), dict(request.headers))
        except (ValueError, TypeError, OverflowError):  # Bytes that Slack would never send.
            signed = False
        if not signed:
            monitoring.ignored("bad_signature")
            return web.Response(status=401, text="missing, wrong or stale signature\n")
        return await to_aiohttp_response(await app.async_dispatch(await to_bolt_request(request)))

    return web.post("/slack/events", receive)


@asynccontextmanager
async def listening(routes: list[web.RouteDef], address: Address, flags: str) -> AsyncIterator[str]:
    """Yields the URL. The system chooses the port if it is 0, and `flags` set the address."""
    host, port = address
    application = web.Application(client_max_size=_MAX_REQUEST_BYTES)
    application.add_routes(routes)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=3)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, backlog=_BACKLOG).start()
        except OSError as error:
            raise ConfigError(
                f"Cannot listen on {host}:{port}: {error.strerror}. Try another {flags}."
            ) from None
        yield f"http://{host}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
