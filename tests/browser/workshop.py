"""The real page and local Slack, with a Bolt app of the test's own in place of the bot."""

from contextlib import asynccontextmanager

from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

from sayso_handlers.playground.stage import Stage
from sayso_handlers.playground.web import serve_page

CHANNEL = "C0SHOP"


class Workshop(Stage):
    async def run_in(self, channel, root_ts):
        return None

    async def post(self, *blocks, **fields):
        fields = {"text": "Blocks", "blocks": list(blocks) or None} | fields
        return (await self.app.client.chat_postMessage(channel=CHANNEL, **fields))["ts"]


@asynccontextmanager
async def open_workshop():
    shop = Workshop(None)
    shop.bot_state = "ready"
    slack = shop.slack
    slack.rate_limits = False
    slack.add_channel(CHANNEL, "shop")
    slack.add_group("S0LEADS", "leads", ["U0BEN"])
    shop.subscribe = slack.subscribe
    async with slack, serve_page(shop, 0) as shop.url:
        client = AsyncWebClient(token=slack.bot_token, base_url=slack.api_url)
        shop.app = AsyncApp(client=client, signing_secret=slack.signing_secret)

        @shop.app.event("message")
        async def ignore():
            pass

        handler = AsyncSocketModeHandler(shop.app, slack.app_token)
        await handler.connect_async()
        await slack.until(lambda: slack.connections)
        try:
            yield shop
        finally:
            await handler.close_async()
    assert not slack.violations
