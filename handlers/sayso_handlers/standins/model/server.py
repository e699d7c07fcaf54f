"""The server: checks each request, then plays the script's next step."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Self, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler

from sayso_handlers.standins.values import Json

from .answer import compose
from .binding import Binding
from .cache import PromptCache, check_breakpoints
from .catalog import ModelLimits
from .conversation import check_conversation
from .media import check_media
from .options import check_options
from .platforms import LOCAL, Platform, check_features, model_on, overflow
from .prompt import flatten
from .refusals import Classifier
from .request import ReceivedRequest
from .responses import send_answer, send_broken, send_error
from .schema import check_shape
from .searches import check_searches, offers_search
from .steps import ApiError, BrokenStream, Responder, ScriptedOutcome, ScriptStep
from .wire import Rejection, parse_body

T = TypeVar("T")

MAX_REQUEST_BYTES = 32 * 1024 * 1024


class ModelServer:
    """The Messages API on a free loopback port.

    An exception in a script's function is answered with a 500 and raised again on exit,
    so that an assertion made there cannot fail unseen.
    """

    def __init__(self) -> None:
        self.api_key = "sk-ant-made-up-key"
        # Set, the key spans workspaces, and each request has to name this one.
        self.workspace_id: str | None = None
        self.platform: Platform = "anthropic"
        # Lowers each model's own window.
        self.context_window = 1_000_000
        # Answers whenever the script is empty.
        self.respond: Responder | None = None

        self.requests: list[ReceivedRequest] = []
        self.unscripted: list[ReceivedRequest] = []
        # The content of each reply that was sent whole.
        self.replies: list[list[Json]] = []
        self.usages: list[Json] = []
        self.rejected: list[str] = []
        self.max_concurrent = 0

        self._steps: deque[ScriptStep] = deque()
        self._script_errors: list[Exception] = []
        self._paused: list[list[Json]] = []
        self._cache = PromptCache()
        self._classifier = Classifier()
        self._concurrent = 0
        self._changed = asyncio.Event()

    async def __aenter__(self) -> Self:
        app = web.Application(middlewares=[self._gate], client_max_size=MAX_REQUEST_BYTES)
        app.router.add_post("/v1/messages", self._create_message)
        app.router.add_get("/v1/models/{id}", self._describe_model)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()
        if self._script_errors:
            raise self._script_errors[0]

    def script(self, *steps: ScriptStep) -> None:
        """Queue steps. Each accepted request takes one."""
        self._steps.extend(steps)

    async def until(self, predicate: Callable[[], T | None], timeout: float = 20) -> T:
        """Return the predicate's first truthy value, or raise `TimeoutError`."""
        try:
            async with asyncio.timeout(timeout):
                while not (value := predicate()):
                    await self._changed.wait()
        except TimeoutError:
            raise TimeoutError(
                f"The model server did not reach the awaited state in {timeout} s; "
                f"it accepted {len(self.requests)} requests and rejected {self.rejected}"
            ) from None
        return value

    def model_named(self, id: str) -> ModelLimits:
        return model_on(self.platform, id)

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    @web.middleware
    async def _gate(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        has_key = request.headers.get("authorization") == f"Bearer {self.api_key}"
        if not has_key and self.platform not in LOCAL:
            return send_error(ApiError(401, "authentication_error", "Invalid API key"))
        try:
            if "anthropic-version" not in request.headers:
                raise Rejection("anthropic-version: this header is required")
            if request.headers.get("anthropic-workspace-id") != self.workspace_id:
                raise Rejection("anthropic-workspace-id is required, and must fit this key")
            return await handler(request)
        except Rejection as rejection:
            if request.method == "POST":
                self.rejected.append(str(rejection))
            error = ApiError(rejection.status, rejection.type, str(rejection), code=rejection.code)
            return send_error(error)
        finally:
            self._announce()

    async def _describe_model(self, http: web.Request) -> web.Response:
        if self.platform in LOCAL:
            missing = {"code": 404, "message": "File Not Found", "type": "not_found_error"}
            return web.json_response({"error": missing}, status=404)
        id = http.match_info["id"]
        model = self.model_named(id)
        description = {
            "type": "model",
            "id": id,
            "display_name": id,
            "created_at": "2026-01-01T00:00:00Z",
            "lifecycle": "active",
            "max_input_tokens": self._window(model),
            "max_tokens": model.max_tokens,
        }
        return web.json_response(description)

    async def _create_message(self, http: web.Request) -> web.StreamResponse:
        body = await _read_body(http)
        model = self.model_named(body["model"])
        check_options(body, model, ",".join(http.headers.getall("anthropic-beta", [])))
        check_features(self.platform, body)
        check_conversation(body["messages"], model, self._paused)
        check_media(body["messages"], model)
        unfinished = check_searches(body)
        parts = flatten(body)
        check_breakpoints(parts)
        tokens = sum(part.tokens for part in parts)
        if error := overflow(self.platform, tokens, body["max_tokens"], self._window(model)):
            self.rejected.append(error.message)
            return send_error(error)
        binding = Binding(body, model)
        binding.check(parts)

        request = ReceivedRequest(body)
        outcome = await self._play(request)
        if isinstance(outcome, ApiError):
            return send_error(outcome)
        reply = outcome.reply if isinstance(outcome, BrokenStream) else outcome
        usage = self._cache.charge(body, parts, model)
        answer = compose(reply, body, binding, usage, unfinished, thinks=model.thinks(body))
        if answer.message["stop_reason"] == "refusal":
            self._classifier.remember(request, answer.message["stop_details"])
        if "server_tool_use" in answer.message["usage"] and not offers_search(body):
            self._script_errors.append(ValueError("The script searched without the tool"))
        stream = body.get("stream", False)
        if isinstance(outcome, BrokenStream):
            return await send_broken(http, answer, outcome.how, stream=stream)
        self.replies.append(answer.message["content"])
        self.usages.append(answer.message["usage"])
        if answer.message["stop_reason"] == "pause_turn":
            self._paused.append(answer.message["content"])
        return await send_answer(http, answer, stream=stream)

    def _window(self, model: ModelLimits) -> int:
        return min(self.context_window, model.context_window)

    async def _play(self, request: ReceivedRequest) -> ScriptedOutcome:
        self.requests.append(request)
        self._concurrent += 1
        self.max_concurrent = max(self.max_concurrent, self._concurrent)
        self._announce()
        try:
            if refusal := self._classifier.refusal_of(request):
                return refusal
            step = self._steps.popleft() if self._steps else self.respond or self._no_step_left
            while callable(step):
                result = step(request)
                step = await result if isinstance(result, Awaitable) else result
            return step
        except Exception as error:
            self._script_errors.append(error)
            return ApiError(500, "api_error", f"The script raised {error!r}")
        finally:
            self._concurrent -= 1

    def _no_step_left(self, request: ReceivedRequest) -> ScriptedOutcome:
        self.unscripted.append(request)
        return ApiError(500, "api_error", "The script has no step left")


async def _read_body(http: web.Request) -> Json:
    try:
        body = parse_body(await http.read())
    except web.HTTPRequestEntityTooLarge:
        raise Rejection("The request is over 32 MB", 413, "request_too_large") from None
    check_shape(body)
    return body
