"""The address at which a pending job says that it has ended."""

from aiohttp import web

from sayso.domain.callbacks import PATH
from sayso.facade.callbacks import Callbacks
from sayso.facade.conversations import StoreError

_MAX_BYTES = 256_000
_IS_FAILURE = {"succeeded": False, "failed": True}


def callback_route(callbacks: Callbacks) -> web.RouteDef:
    """Only POST, so that a link preview or a scanner ends nothing."""

    async def receive(request: web.Request) -> web.Response:
        if (status := request.query.get("status", "succeeded")) not in _IS_FAILURE:
            return web.Response(status=400, text="status must be succeeded or failed\n")
        try:
            body = await request.clone(client_max_size=_MAX_BYTES).read()
        except web.HTTPRequestEntityTooLarge:
            return web.Response(status=413, text=f"the body is over {_MAX_BYTES:,} bytes\n")
        token, text = request.match_info["token"], body.decode(errors="replace")
        try:
            is_known = await callbacks.receive(token, text, is_failure=_IS_FAILURE[status])
        except StoreError:
            return web.Response(status=503, text="not stored; send it again\n")
        return (
            web.Response(text="ok\n")
            if is_known
            else web.Response(status=404, text="no such job\n")
        )

    return web.post(f"{PATH}/{{token}}", receive)
