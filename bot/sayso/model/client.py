"""The Messages API."""

import re
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

import anthropic
import structlog

from sayso import telemetry
from sayso.domain.messages import Failure, Reply, Request, Tokens
from sayso.model.prefix import as_text
from sayso.model.providers import connect
from sayso.model.replies import TOO_LONG, ReplyReader
from sayso.model.stream import Gathered
from sayso.redaction import Redactor
from sayso.settings import ConfigError, Settings

log = structlog.get_logger()

_MAX_TOKENS = 32_000
_ROOMY_MAX_TOKENS = 64_000  # The most that every current model accepts.
_ABOUT_MEDIA = re.compile(r"\b(images?|pdf|document)\b", re.IGNORECASE)
_CACHED = {"type": "ephemeral"}


class Model:
    def __init__(self, settings: Settings, redactor: Redactor) -> None:
        self._client = connect(settings)
        self.is_direct = settings.provider.name == "anthropic"
        """False for a cloud, which has its own addresses and none for asking about a model."""
        self._reader = ReplyReader(settings, redactor)

    async def check(self, model: str) -> None:
        """Refuse a rejected key. Anything else may pass, and is met in the thread if it lasts."""
        if self.is_direct and (problem := await self.problem_with(model)):
            log.warning("could not confirm the model", model=model, problem=problem)

    async def problem_with(self, model: str) -> str | None:
        """Why the API does not confirm the model, if it does not. A rejected key is an error."""
        try:
            await self._client.models.retrieve(model, timeout=5)
        except anthropic.AuthenticationError:
            raise ConfigError(
                "The model API rejected ANTHROPIC_API_KEY. Check the key, or make a new one."
            ) from None
        except anthropic.NotFoundError:
            return f'The model API has no model "{model}" for this key. Correct `agent.model`.'
        except anthropic.APIStatusError as error:
            return f"The model API answered {error.status_code}. Check the account, or try again."
        except anthropic.APIError:
            return "Cannot reach the model API. Check the network, and ANTHROPIC_BASE_URL if set."
        return None

    async def reply(self, request: Request) -> Reply | Failure:
        first = await self._reply(request)
        if isinstance(first, Failure) and first.overloaded and request.fallback_model:
            second = await self._reply(replace(request, model=request.fallback_model))
            # Only a passing failure of the fallback says anything about the run's chances.
            if isinstance(second, Reply) or second.retry:
                return replace(second, model=request.fallback_model, before=first)
        return first

    async def _reply(self, request: Request) -> Reply | Failure:
        began = time.monotonic()
        reply = await self._stream(request)
        seconds = time.monotonic() - began
        telemetry.model_answered(request.model, seconds, failed=isinstance(reply, Failure))
        return reply

    async def _stream(self, request: Request) -> Reply | Failure:
        gathered = Gathered()
        body = _body(as_text(request) if request.protocol == "prefix" else request)
        try:
            async with await self._client.messages.create(**body) as stream:
                async for event in stream:
                    gathered.add(event.to_dict(mode="json", warnings=False))
            return self._reader.read(gathered, request)
        except anthropic.APIStatusError as error:
            log.warning(
                "model request failed",
                status=error.status_code,
                error=error.type,
                request=error.request_id,
                detail=error.api_message,
            )
            return _failure(error, gathered.tokens)
        except anthropic.APIConnectionError as error:
            log.warning("model request failed", error=type(error).__name__, detail=str(error))
            return Failure("I couldn't reach the model.", retry=True, tokens=gathered.tokens)
        except (ValueError, LookupError, AttributeError, TypeError):
            log.exception("model stream was malformed")
            return Failure("The model's reply was garbled.", retry=True, tokens=gathered.tokens)
        except Exception:  # Each cloud's library has its own errors for a missing credential.
            log.exception("model request could not be made")
            problem = "I couldn't sign in to the model. An admin can find the reason in the log."
            return Failure(problem, retry=True, tokens=gathered.tokens)

    async def close(self) -> None:
        await self._client.close()


def _body(request: Request) -> dict[str, Any]:
    output: dict[str, Any] = {"effort": request.effort} if request.effort else {}
    if request.answer_schema:
        schema = anthropic.transform_schema(request.answer_schema)
        output["format"] = {"type": "json_schema", "schema": schema}
    # A request without tools is asked once, so writing it to the cache would only cost more.
    is_turn = bool(request.tools)
    system = {"type": "text", "text": request.system}
    body = {
        "model": request.model,
        "stream": True,
        "max_tokens": _ROOMY_MAX_TOKENS if request.roomy else _MAX_TOKENS,
        "system": [{**system, "cache_control": _CACHED} if is_turn else system],
        "tools": request.tools,
        "messages": request.messages,
        "cache_control": is_turn and _CACHED,
        "output_config": output,
        "thinking": request.show_thinking and {"type": "adaptive", "display": "summarized"},
    }
    return {name: value for name, value in body.items() if value}


def _failure(error: anthropic.APIStatusError, tokens: Tokens) -> Failure:
    status, message = error.status_code, error.api_message or ""

    def final(problem: str) -> Failure:
        return Failure(problem, retry=False, tokens=tokens)

    def passing(problem: str) -> Failure:
        return Failure(problem, retry=True, tokens=tokens, retry_after=_retry_after(error))

    if status == 402 or isinstance(
        error, anthropic.EnforcedSpendLimitReachedError | anthropic.ContractSpendLimitReachedError
    ):
        return final("The model account has reached its spending limit. An admin can raise it.")
    if status in (401, 403):
        return final("The model refused my key. An admin has to renew it.")
    if status == 404:
        return final("The model that I am set to use doesn't exist. An admin has to pick another.")
    if status == 400 and _ABOUT_MEDIA.search(message):
        problem = "The model would not take an image or a PDF."
        return Failure(problem, retry=True, tokens=tokens, media_rejected=True)
    if status == 413 or "prompt is too long" in message:
        return Failure(TOO_LONG, retry=True, tokens=tokens, too_long=True)
    if (status == 400 and "thinking" in message) or "bound to a different conversation" in message:
        problem = "The model would not take this conversation's history."
        return Failure(problem, retry=True, tokens=tokens, thinking_rejected=True)
    # An error in mid-stream has status 200, so only its type tells what it is.
    if status == 529 or error.type == "overloaded_error":
        return replace(passing("The model is overloaded."), overloaded=True)
    if status == 429 or error.type == "rate_limit_error":
        telemetry.rate_limited("model")
        return passing("The model is getting too many requests from me.")
    if status in (200, 408, 409) or status >= 500:
        return passing("The model's service had an error.")
    return final("The model would not take my request. An admin can find the reason in the log.")


def _retry_after(error: anthropic.APIStatusError) -> float:
    with suppress(ValueError):
        return float(int(error.response.headers.get("retry-after", "0")))
    return 0
