"""The suggestions at the top of a person's DM with the agent."""

import asyncio
from collections.abc import Sequence

import structlog
from cachetools import TTLCache

from sayso.settings.schema import SuggestedPrompt
from sayso_handlers.slack.client.api import SlackApi, SlackFailure

log = structlog.get_logger()


class Prompts:
    def __init__(self, api: SlackApi) -> None:
        self._api = api
        self._offers = TTLCache[str, asyncio.Task[None]](maxsize=10_000, ttl=600)

    def offer(self, prompts: Sequence[SuggestedPrompt], dm: str) -> None:
        """In the background. Slack reports every visit, and once in a while is enough."""
        if prompts and dm not in self._offers:
            self._offers[dm] = asyncio.create_task(self._set(prompts, dm))

    async def _set(self, prompts: Sequence[SuggestedPrompt], dm: str) -> None:
        shown = [prompt.model_dump() for prompt in prompts]
        try:
            await self._api.call(
                "assistant_threads_setSuggestedPrompts", channel_id=dm, prompts=shown
            )
        except SlackFailure as failure:
            log.warning("could not suggest prompts", error=failure.code)
            self._offers.pop(dm, None)
