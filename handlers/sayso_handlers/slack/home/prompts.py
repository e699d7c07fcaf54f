"""The suggestions at the top of a person's DM with the agent."""

import asyncio
from collections.abc import Sequence

import structlog
from cachetools import TTLCache

from sayso.settings.schema import SuggestedPrompt
from sayso_handlers.slack.client.api import SlackApi, SlackFailure

log = structlog.get_logger()


class Prompts:
    def __init__(self, api: SlackApi, prompts: Sequence[SuggestedPrompt]) -> None:
        self._api = api
        self._prompts = [prompt.model_dump() for prompt in prompts]
        self._offers = TTLCache[str, asyncio.Task[None]](maxsize=10_000, ttl=600)

    def offer(self, dm: str) -> None:
        """In the background. Slack reports every visit, and once in a while is enough."""
        if self._prompts and dm not in self._offers:
            self._offers[dm] = asyncio.create_task(self._set(dm))

    async def _set(self, dm: str) -> None:
        try:
            await self._api.call(
                "assistant_threads_setSuggestedPrompts", channel_id=dm, prompts=self._prompts
            )
        except SlackFailure as failure:
            log.warning("could not suggest prompts", error=failure.code)
            self._offers.pop(dm, None)
