"""A short-lived link to Slack."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp

from sayso.settings import Settings
from sayso_handlers.slack.client.api import SlackApi

PATIENCE = 65
"""Long enough to wait out a rate limit."""


@asynccontextmanager
async def connect(settings: Settings) -> AsyncIterator[SlackApi]:
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=10)) as session:
        yield SlackApi(session, settings.env.slack_bot_token or "", settings.env.slack_api_url)


async def channel_names(api: SlackApi) -> dict[str, str]:
    kinds = "public_channel,private_channel"
    pages = api.pages("conversations_list", "channels", PATIENCE, types=kinds)
    return {channel["id"]: channel["name"] async for channel in pages}
