"""The routes at which other programs ask for approval."""

import re
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import TypeVar

from aiohttp import web
from pydantic import BaseModel, ValidationError

from sayso.domain.approvals import (
    Approval,
    AskBody,
    ConsumeBody,
    OutcomeBody,
    Problem,
    TurnedAway,
)
from sayso.facade.approvals import ApprovalDesk
from sayso.facade.conversations import StoreError

B = TypeVar("B", bound=BaseModel)

LONGEST_WAIT = 60
IDEMPOTENCY_KEY = r"[!-~]([ -~]{0,253}[!-~])?"
STATUSES = {
    Problem.BAD_REQUEST: 400,
    Problem.UNAUTHORIZED: 401,
    Problem.NOT_FOUND: 404,
    Problem.METHOD_NOT_ALLOWED: 405,
    Problem.CONFLICT: 409,
    Problem.TOO_LARGE: 413,
    Problem.RATE_LIMITED: 429,
    Problem.TOO_MANY_OPEN: 429,
    Problem.UNAVAILABLE: 503,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "1"},
}
_MAX_BYTES = 2_000_000


class Actions(BaseModel):
    actions: list[str]


Handler = Callable[[str, web.Request], Awaitable[BaseModel]]
"""It is given the client's name."""


class ApprovalRoutes:
    def __init__(self, desk: ApprovalDesk) -> None:
        self._desk = desk

    def routes(self) -> list[web.RouteDef]:
        paths: dict[str, dict[str, Handler]] = {
            "/v1/actions": {"GET": self._actions},
            "/v1/approvals": {"POST": self._ask},
            "/v1/approvals/{id}": {"GET": self._wait, "DELETE": self._cancel},
            "/v1/approvals/{id}/consume": {"POST": self._consume},
            "/v1/approvals/{id}/outcome": {"POST": self._report},
        }
        return [web.route("*", path, partial(self._answer, its)) for path, its in paths.items()]

    async def _answer(self, handlers: Mapping[str, Handler], request: web.Request) -> web.Response:
        if request.method not in handlers:
            allowed = ", ".join(handlers)
            return _error(Problem.METHOD_NOT_ALLOWED, f"Use {allowed}.", Allow=allowed)
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        try:
            client = self._desk.admit(token.strip() if scheme.lower() == "bearer" else "")
            answer = await handlers[request.method](client, request)
        except TurnedAway as refusal:
            return _error(refusal.problem, str(refusal))
        except StoreError:
            return _error(Problem.UNAVAILABLE, "The database is out of reach. Send it again.")
        return web.json_response(answer.model_dump())

    async def _actions(self, client: str, _: web.Request) -> Actions:
        return Actions(actions=await self._desk.actions(client))

    async def _ask(self, client: str, request: web.Request) -> Approval:
        if not re.fullmatch(IDEMPOTENCY_KEY, key := request.headers.get("Idempotency-Key", "")):
            why = "Send an Idempotency-Key header of 1 to 255 ASCII characters."
            raise TurnedAway(Problem.BAD_REQUEST, why)
        return await self._desk.ask(client, key, await _body(request, AskBody))

    async def _wait(self, client: str, request: web.Request) -> Approval:
        wait = request.query.get("wait", "0")
        if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", wait):
            raise TurnedAway(Problem.BAD_REQUEST, "wait must be a number of seconds.")
        seconds = min(float(wait), LONGEST_WAIT)
        return await self._desk.wait_for(client, request.match_info["id"], seconds)

    async def _cancel(self, client: str, request: web.Request) -> Approval:
        return await self._desk.cancel(client, request.match_info["id"])

    async def _consume(self, client: str, request: web.Request) -> Approval:
        body = await _body(request, ConsumeBody)
        return await self._desk.consume(client, request.match_info["id"], body)

    async def _report(self, client: str, request: web.Request) -> Approval:
        body = await _body(request, OutcomeBody)
        return await self._desk.report(client, request.match_info["id"], body)


async def _body(request: web.Request, shape: type[B]) -> B:
    try:
        return shape.model_validate_json(await request.clone(client_max_size=_MAX_BYTES).read())
    except web.HTTPRequestEntityTooLarge:
        raise TurnedAway(Problem.TOO_LARGE, f"The body is over {_MAX_BYTES:,} bytes.") from None
    except ValidationError as error:
        first = error.errors()[0]
        where = str(first["loc"][0])[:100] if first["loc"] else "The body"
        raise TurnedAway(Problem.BAD_REQUEST, f"{where}: {first['msg']}.") from None


def _error(problem: Problem, message: str, **headers: str) -> web.Response:
    status = STATUSES[problem]
    return web.json_response(
        {"error": problem, "message": message},
        status=status,
        headers=_HEADERS.get(status, {}) | headers,
    )
