"""The routes at which other programs ask for approval."""

import json
import re
from collections.abc import Mapping
from functools import partial
from typing import Annotated, TypeVar

from aiohttp import web
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from sayso.domain.approvals import (
    ApiRefusal,
    Approval,
    AskBody,
    ConsumeBody,
    ErrorBody,
    OutcomeBody,
    Problem,
)
from sayso.facade.approvals import ApprovalDesk
from sayso.facade.conversations import StoreError
from sayso_handlers.http.openapi import HEADERS, STATUSES, Endpoint, Paths, describe

B = TypeVar("B", bound=BaseModel)

LONGEST_WAIT = 60
IDEMPOTENCY_KEY = r"[!-~]([ -~]{0,253}[!-~])?"
_SECONDS: TypeAdapter[float] = TypeAdapter(Annotated[float, Field(ge=0, allow_inf_nan=False)])
_WAIT = {
    "name": "wait",
    "in": "query",
    "description": f"Seconds. More than {LONGEST_WAIT} counts as {LONGEST_WAIT}.",
    "schema": _SECONDS.json_schema() | {"default": 0},
}
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "required": True,
    "description": "The same key with the same body names the same request.",
    "schema": {"type": "string", "pattern": f"^{IDEMPOTENCY_KEY}$"},
}
_MAX_BYTES = 2_000_000


class NamedActions(BaseModel):
    actions: list[str]


class ApprovalRoutes:
    def __init__(self, desk: ApprovalDesk) -> None:
        self._desk = desk

    def routes(self) -> list[web.RouteDef]:
        ask = Endpoint(self._ask, "Ask for approval", AskBody, parameters=[_KEY])
        wait = Endpoint(
            self._wait, "Wait for a decision", parameters=[_WAIT], problems=[Problem.BAD_REQUEST]
        )
        cancel = Endpoint(self._cancel, "Cancel a request", problems=[Problem.CONFLICT])
        consume = Endpoint(self._consume, "Use an approval, once", ConsumeBody)
        report = Endpoint(self._report, "Say how the action went", OutcomeBody)
        actions = Endpoint(self._actions, "List the actions that have a mode", answer=NamedActions)
        paths: Paths = {
            "/v1/actions": {"GET": actions},
            "/v1/approvals": {"POST": ask},
            "/v1/approvals/{id}": {"GET": wait, "DELETE": cancel},
            "/v1/approvals/{id}/consume": {"POST": consume},
            "/v1/approvals/{id}/outcome": {"POST": report},
        }
        return [
            *(web.route("*", path, partial(self._answer, its)) for path, its in paths.items()),
            web.route("*", "/v1/openapi.json", partial(_description, json.dumps(describe(paths)))),
            web.route("*", "/v1/{rest:(?s:.*)}", _no_such_path),
        ]

    async def _answer(self, methods: Mapping[str, Endpoint], request: web.Request) -> web.Response:
        if request.method not in methods:
            return _wrong_method(", ".join(methods))
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        try:
            client = self._desk.admit(token.strip() if scheme.lower() == "bearer" else "")
            answer = await methods[request.method].handler(client, request)
        except ApiRefusal as refusal:
            return _error(refusal.problem, str(refusal))
        except StoreError:
            return _error(Problem.UNAVAILABLE, "The database is out of reach. Send it again.")
        return web.json_response(answer.model_dump())

    async def _actions(self, client: str, _: web.Request) -> NamedActions:
        return NamedActions(actions=await self._desk.actions(client))

    async def _ask(self, client: str, request: web.Request) -> Approval:
        if not re.fullmatch(IDEMPOTENCY_KEY, key := request.headers.get("Idempotency-Key", "")):
            why = "Send an Idempotency-Key header of 1 to 255 ASCII characters."
            raise ApiRefusal(Problem.BAD_REQUEST, why)
        return await self._desk.ask(client, key, await _body(request, AskBody))

    async def _wait(self, client: str, request: web.Request) -> Approval:
        try:
            (wait,) = request.query.getall("wait", ["0"])
            seconds = min(_SECONDS.validate_python(wait), LONGEST_WAIT)
        except ValueError:
            raise ApiRefusal(Problem.BAD_REQUEST, "wait must be one number of seconds.") from None
        return await self._desk.wait_for(client, request.match_info["id"], seconds)

    async def _cancel(self, client: str, request: web.Request) -> Approval:
        return await self._desk.cancel(client, request.match_info["id"])

    async def _consume(self, client: str, request: web.Request) -> Approval:
        body = await _body(request, ConsumeBody)
        return await self._desk.consume(client, request.match_info["id"], body)

    async def _report(self, client: str, request: web.Request) -> Approval:
        body = await _body(request, OutcomeBody)
        return await self._desk.report(client, request.match_info["id"], body)


async def _description(text: str, request: web.Request) -> web.Response:
    return web.json_response(text=text) if request.method == "GET" else _wrong_method("GET")


async def _no_such_path(_: web.Request) -> web.Response:
    return _error(Problem.NOT_FOUND, "There is no such path. /v1/openapi.json lists them.")


async def _body(request: web.Request, shape: type[B]) -> B:
    try:
        return shape.model_validate_json(await request.clone(client_max_size=_MAX_BYTES).read())
    except web.HTTPRequestEntityTooLarge:
        raise ApiRefusal(Problem.TOO_LARGE, f"The body is over {_MAX_BYTES:,} bytes.") from None
    except (web.RequestPayloadError, ConnectionError):
        raise ApiRefusal(Problem.BAD_REQUEST, "The body is cut short or badly encoded.") from None
    except ValidationError as error:
        first = error.errors()[0]
        where = str(first["loc"][0])[:100] if first["loc"] else "The body"
        raise ApiRefusal(Problem.BAD_REQUEST, f"{where}: {first['msg']}.") from None


def _wrong_method(allowed: str) -> web.Response:
    return _error(Problem.METHOD_NOT_ALLOWED, f"Use {allowed}.", Allow=allowed)


def _error(problem: Problem, message: str, **headers: str) -> web.Response:
    status = STATUSES[problem]
    return web.json_response(
        ErrorBody(error=problem, message=message).model_dump(),
        status=status,
        headers=HEADERS.get(status, {}) | headers,
    )
