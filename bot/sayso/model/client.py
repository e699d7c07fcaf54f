"""The Messages API."""

import time
from dataclasses import replace

import anthropic
import structlog

from sayso import telemetry
from sayso.domain.messages import Ending, Failure, Reply, Request
from sayso.model.body import body_of
from sayso.model.failures import cause_of, failure_of, is_about_workspace
from sayso.model.providers import connect
from sayso.model.replies import ReplyReader
from sayso.model.stream import Gathered
from sayso.redaction import Redactor
from sayso.settings import ConfigError, Settings

log = structlog.get_logger()


class CannotConfirm(Exception):
    """The service does not describe its models. Its message says so."""


class Model:
    def __init__(self, settings: Settings, redactor: Redactor) -> None:
        self._client = connect(settings)
        self._provider = settings.provider
        self._redactor = redactor
        self._reader = ReplyReader(settings, redactor)

    async def check(self, model: str) -> None:
        """Refuse a rejected key. Anything else may pass, and is met in the thread if it lasts."""
        try:
            if problem := await self.problem_with(model):
                log.warning("could not confirm the model", model=model, problem=problem)
        except CannotConfirm:
            pass

    async def problem_with(self, model: str) -> str | None:
        """Why the API does not confirm the model, if it does not. A rejected key is an error."""
        name = self._provider.name
        if name not in ("anthropic", "local"):
            raise CannotConfirm(f"{name} cannot be checked without a paid request.")
        try:
            await self._client.models.retrieve(model, timeout=5)
        except anthropic.APIStatusError as error:
            return self._problem_in(error, model)
        except anthropic.APIError as error:
            advice = "Check the network, and the API's address if you set one."
            return f"Cannot reach the model API: {cause_of(error, self._redactor)}. {advice}"
        return None

    def _problem_in(self, error: anthropic.APIStatusError, model: str) -> str:
        if error.status_code == 401:
            key = "`provider.key`" if self._provider.key else "ANTHROPIC_API_KEY"
            raise ConfigError(f"The model API rejected {key}. Check the key, or make a new one.")
        if is_about_workspace(error):
            raise ConfigError(
                "The model API needs to know this key's workspace. Set `provider.workspace_id` to "
                "its id, which starts with wrkspc_, or use a key that belongs to one workspace."
            )
        is_anthropics = isinstance(error.body, dict) and error.body.get("type") == "error"
        if error.status_code == 404 and is_anthropics:
            return f'The model API has no model "{model}" for this key. Correct `agent.model`.'
        if error.status_code in (404, 405, 501):
            raise CannotConfirm("The server answers, but does not say which models it has.")
        return f"The model API answered {error.status_code}: {cause_of(error, self._redactor)}"

    async def reply(self, request: Request) -> Reply | Failure:
        first = await self._reply(request)
        if request.fallback_model and _another_model_may_answer(first):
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
        gathered, body = Gathered(), body_of(request, self._provider)
        try:
            async with await self._client.messages.create(**body) as stream:
                async for event in stream:
                    gathered.add(event.to_dict(mode="json", warnings=False))
            return self._reader.read(gathered, request)
        except (ValueError, LookupError, AttributeError, TypeError):
            log.exception("model stream was malformed")
            return Failure("The model's reply was garbled.", retry=True, tokens=gathered.tokens)
        except Exception as error:
            return replace(failure_of(error, request, self._redactor), tokens=gathered.tokens)

    async def close(self) -> None:
        await self._client.close()


def _another_model_may_answer(reply: Reply | Failure) -> bool:
    if isinstance(reply, Failure):
        return reply.overloaded
    # That one is about the prompt's wording, which the API's docs say to mend instead.
    return reply.ending is Ending.REFUSED and reply.detail != "reasoning_extraction"
