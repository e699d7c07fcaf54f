"""Slack's Web API, with a note of every call. The product hides the refusals that it can."""

import asyncio
from dataclasses import dataclass
from typing import Any

import aiohttp
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from sayso_handlers.slack.client.api import SlackApi, SlackFailure


@dataclass(frozen=True)
class SlackExchange:
    method: str
    outcome: AsyncSlackResponse | SlackFailure


class WatchedApi(SlackApi):
    def __init__(self, session: aiohttp.ClientSession, token: str, url: str | None) -> None:
        super().__init__(session, token, url)
        self.exchanges: list[SlackExchange] = []
        self._in_flight: set[asyncio.Task[AsyncSlackResponse | SlackFailure]] = set()

    async def call(self, method: str, **arguments: Any) -> AsyncSlackResponse:
        """It outlives Ctrl-C, since a post that is under way has to be known to be deleted."""
        task = asyncio.create_task(self._noted(method, arguments))
        self._in_flight.add(task)
        task.add_done_callback(self._in_flight.discard)
        if isinstance(outcome := await asyncio.shield(task), SlackFailure):
            raise outcome
        return outcome

    async def settle(self) -> None:
        await asyncio.gather(*self._in_flight)

    def answers(self, method: str, since: int = 0) -> list[AsyncSlackResponse]:
        outcomes = (each.outcome for each in self.exchanges[since:] if each.method == method)
        return [outcome for outcome in outcomes if not isinstance(outcome, SlackFailure)]

    def failure(self, kind: type[SlackFailure], since: int = 0, method: str = "") -> str | None:
        """The code of the first."""
        outcomes = (each.outcome for each in self.exchanges[since:] if method in ("", each.method))
        return next((each.code for each in outcomes if isinstance(each, kind)), None)

    async def _noted(
        self, method: str, arguments: dict[str, Any]
    ) -> AsyncSlackResponse | SlackFailure:
        outcome: AsyncSlackResponse | SlackFailure
        try:
            outcome = await super().call(method, **arguments)
        except SlackFailure as failure:
            outcome = failure
        self.exchanges.append(SlackExchange(method, outcome))
        return outcome
