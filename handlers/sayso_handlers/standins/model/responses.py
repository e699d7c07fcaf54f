"""Puts answers and errors on the wire."""

import json
import secrets

from aiohttp import web

from sayso_handlers.standins.values import Json

from .answer import Answer
from .steps import ApiError
from .wire import error_body

OVERLOADED = ApiError(529, "overloaded_error", "Overloaded")


def send_error(error: ApiError) -> web.Response:
    headers = {**_request_id(), **error.headers}
    if error.retry_after is not None:
        headers["retry-after"] = f"{error.retry_after:g}"
    body = error_body(error.type, error.message or error.type)
    if error.code:
        body["error"]["details"] = {"error_code": error.code}
    return web.json_response(body, status=error.status, headers=headers)


async def send_answer(http: web.Request, answer: Answer, *, stream: bool) -> web.StreamResponse:
    if stream:
        return await _write(http, "text/event-stream", _frames(answer.events()))
    return web.json_response(answer.message, headers=_request_id())


async def send_broken(
    http: web.Request, answer: Answer, how: str, *, stream: bool
) -> web.StreamResponse:
    if stream:
        events = answer.events_before_break()
        if how == "overloaded":
            events.append(error_body(OVERLOADED.type, OVERLOADED.message))
        response = await _write(http, "text/event-stream", _frames(events))
    elif how == "overloaded":
        return send_error(OVERLOADED)
    else:
        body = json.dumps(answer.message)
        response = await _write(http, "application/json", body[: len(body) // 2])
    if how == "drop" and http.transport:
        # Closing flushes what was written, but the body never gets its final chunk.
        http.transport.close()
    return response


async def _write(http: web.Request, content_type: str, body: str) -> web.StreamResponse:
    response = web.StreamResponse(headers={"content-type": content_type, **_request_id()})
    await response.prepare(http)
    await response.write(body.encode())
    return response


def _frames(events: list[Json]) -> str:
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def _request_id() -> dict[str, str]:
    return {"request-id": f"req_{secrets.token_hex(12)}"}
