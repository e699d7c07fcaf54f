"""The quickest that a durable bot can be: a Bolt handler that commits once, and then acts."""

import asyncio
import json
import os

from aiohttp import ClientSession
from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient
from workload import deploy, durable_store

database = durable_store()
APPROVE = {"type": "button", "action_id": "yes", "text": {"type": "plain_text", "text": "Approve"}}


def store(thread, body):
    with database:
        database.execute("INSERT INTO steps VALUES (?, ?)", (thread, json.dumps(body)))


async def mentioned(event, client, say):
    store(event["ts"], event)
    await client.reactions_add(channel=event["channel"], timestamp=event["ts"], name="eyes")
    await say("Deploy?", [{"type": "actions", "elements": [APPROVE]}], thread_ts=event["ts"])


async def approved(ack, body, say):
    store(thread := body["message"]["thread_ts"], body)
    result = await deploy("api", "2.1")
    await ack()
    await say(result, thread_ts=thread)


async def ignore():
    pass


async def main():
    async with ClientSession() as session:
        token, url = os.environ.pop("SLACK_BOT_TOKEN"), os.environ["SLACK_API_URL"]
        app = AsyncApp(client=AsyncWebClient(token, url, session=session))
        app.event("app_mention")(mentioned)
        app.event("message")(ignore)
        app.action("yes")(approved)
        await AsyncSocketModeHandler(app, os.environ["SLACK_APP_TOKEN"]).start_async()


asyncio.run(main())
