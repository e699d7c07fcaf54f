"""What every Web API call goes through: decoding, tokens, scopes, faults and rate limits."""

import asyncio
import json
import time
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field

from aiohttp import web

from sayso_handlers.standins.values import Json

from .changes import ChangeFeed
from .events import Events
from .faults import (
    DropRequest,
    DropResponse,
    Error,
    Fault,
    Hang,
    HttpStatus,
    PlannedFault,
    TooManyRequests,
)
from .methods import METHODS, Invocation, Method
from .rate_limits import RateLimiter
from .settings import AppSettings
from .sockets import Sockets, drop_connection
from .wire import Malformed, Refusal, Violation, parse_object
from .workspace import SlackWorkspace


@dataclass
class ApiCall:
    method: str
    args: Json = field(default_factory=dict)
    # Slack's error code, or "http_<status>", "dropped" or "hung" for a fault that has none.
    error: str | None = None
    time: float = field(default_factory=time.monotonic)


@dataclass
class WebApi:
    settings: AppSettings
    workspace: SlackWorkspace
    events: Events
    sockets: Sockets
    changes: ChangeFeed
    calls: list[ApiCall] = field(default_factory=list)
    violations: list[Violation] = field(default_factory=list)
    faults: list[PlannedFault] = field(default_factory=list)
    outage: Fault | None = None
    limiter: RateLimiter = field(default_factory=RateLimiter)

    async def serve(self, request: web.Request) -> web.Response:
        call = ApiCall(request.match_info["method"])
        fault = None
        try:
            call.args = await _read_arguments(request)
            method = self._authorise(request, call)
            fault = None if method.app_level else self.outage
            fault = fault or self.planned_fault(call) or self._rate_limit(call, method)
            if isinstance(fault, Hang) and fault.until:
                fault.reached.set()
                await fault.until.wait()
                fault = None
            if not fault or does_its_work(fault):
                answer = self._invoke(call, method, request.host)
        except Refusal as refusal:
            answer = self._refuse(call, refusal)
        self.record(call, fault)
        if fault:
            return await act_out(fault, request)
        scopes = ",".join(sorted(self.settings.scopes))
        return web.json_response(answer, headers={"x-oauth-scopes": scopes})

    def record(self, call: ApiCall, fault: Fault | None) -> None:
        call.error = _error_code(fault) if fault else call.error
        self.calls.append(call)
        self.changes.announce()

    def _authorise(self, request: web.Request, call: ApiCall) -> Method:
        if not (method := METHODS.get(call.method)):
            raise Malformed("unknown_method")
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if not token and request.content_type == "application/x-www-form-urlencoded":
            token = call.args.pop("token", "")
        if not token:
            raise Refusal("not_authed")
        if token not in (self.settings.bot_token, self.settings.app_token):
            raise Refusal("invalid_auth")
        if token != (self.settings.app_token if method.app_level else self.settings.bot_token):
            raise Refusal("not_allowed_token_type")
        if self.settings.token_error and not method.app_level:
            raise Refusal(self.settings.token_error)
        return method

    def planned_fault(self, call: ApiCall) -> Fault | None:
        hits = (plan.fault for plan in self.faults if plan.strikes(call.method, call.args))
        return next(hits, None)

    def _rate_limit(self, call: ApiCall, method: Method) -> Fault | None:
        if not self.settings.rate_limits:
            return None
        wait = self.limiter.admit(call.method, str(call.args.get("channel")), method.rate)
        return TooManyRequests(wait) if wait else None

    def _invoke(self, call: ApiCall, method: Method, host: str) -> Json:
        invocation = Invocation(
            deepcopy(call.args),
            host,
            self.settings,
            self.workspace,
            self.events,
            self.sockets,
            self.changes,
        )
        if method.scope:
            invocation.require_scope(method.scope)
        answer = {"ok": True, **method.run(invocation)}
        if warnings := invocation.warnings:
            # Slack carries on without part of the message, which no client means to happen.
            self.violations += (Violation(call.method, *warning) for warning in warnings.items())
            answer["warning"] = ",".join(warnings)
            answer["response_metadata"] = {
                "warnings": [*warnings],
                "messages": [*warnings.values()],
            }
        return answer

    def _refuse(self, call: ApiCall, refusal: Refusal) -> Json:
        call.error = refusal.code
        if isinstance(refusal, Malformed):
            self.violations.append(Violation(call.method, refusal.code, refusal.detail))
        answer: Json = {"ok": False, "error": refusal.code, **refusal.fields}
        if refusal.detail:
            answer["response_metadata"] = {"messages": [f"[ERROR] {refusal.detail}"]}
        return answer


async def _read_arguments(request: web.Request) -> Json:
    args: Json = dict(request.query)
    if request.content_type != "application/json":
        args |= await request.post()
    elif body := await request.read():
        args |= parse_object(body)
    # Structured arguments may also arrive as JSON inside a string.
    for name in ("blocks", "files", "metadata", "view"):
        if isinstance(args.get(name), str):
            with suppress(ValueError):
                args[name] = json.loads(args[name])
    return args


def does_its_work(fault: Fault) -> bool:
    return fault in (DropResponse(), Hang(after_work=True))


def _error_code(fault: Fault) -> str:
    match fault:
        case Error(code):
            return code
        case TooManyRequests():
            return "ratelimited"
        case HttpStatus(status):
            return f"http_{status}"
        case DropRequest() | DropResponse():
            return "dropped"
        case Hang():
            return "hung"
    raise TypeError(f"{fault} can only happen to a download")


async def act_out(fault: Fault, request: web.Request) -> web.Response:
    refusal = {"ok": False, "error": _error_code(fault)}
    match fault:
        case Error():
            return web.json_response(refusal)
        case TooManyRequests(seconds):
            return web.json_response(refusal, status=429, headers={"Retry-After": str(seconds)})
        case HttpStatus(status):
            return web.Response(status=status, text="<h1>Error</h1>", content_type="text/html")
        case DropRequest() | DropResponse():
            drop_connection(request)
    # The handler is cancelled once the connection is gone or the server closes.
    return await asyncio.Future[web.Response]()
