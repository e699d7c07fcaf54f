"""The Bolt app. A listener only stores what came, and Slack gets its ack when it has."""

import asyncio
import logging
import os
import re
import secrets
from contextlib import suppress
from typing import Any

import structlog
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.web.async_client import AsyncWebClient

from sayso.front_door import FrontDoor
from sayso.inputs import Stop
from sayso_handlers.slack.api import SlackApi, SlackFailure
from sayso_handlers.slack.buttons import read_click
from sayso_handlers.slack.home import Home
from sayso_handlers.slack.inbound import from_event
from sayso_handlers.slack.installation import Identity

log = structlog.get_logger()

_NO_RECORD = "I have no record of that, so your click did nothing."


class Listeners:
    def __init__(self, door: FrontDoor, api: SlackApi, me: Identity) -> None:
        self._door = door
        self._api = api
        self._me = me
        self._hints: set[asyncio.Task[None]] = set()

    def app(self, home: Home) -> AsyncApp:
        me = self._me

        async def authorize() -> AuthorizeResult:
            return AuthorizeResult(
                enterprise_id=me.enterprise_id,
                team_id=me.team_id,
                bot_id=me.bot_id,
                bot_user_id=me.user_id,
            )

        os.environ.pop("SLACK_CLIENT_SECRET", None)  # It would switch Bolt over to OAuth.
        bolt_log = logging.getLogger("slack_bolt")
        bolt_log.setLevel(logging.ERROR)  # It warns that SLACK_BOT_TOKEN is unused, as we intend.
        app = AsyncApp(
            name="sayso",
            logger=bolt_log,
            # With a token, Bolt calls auth.test itself, and acks and drops events if that fails.
            client=AsyncWebClient(base_url=self._api.client.base_url),
            authorize=authorize,
            process_before_response=True,
            request_verification_enabled=False,  # The server does it, before anything is parsed.
            attaching_conversation_kwargs_enabled=False,
        )
        home.register(app)
        app.event("message")(self._message)
        app.event("app_mention")(self._message)
        app.event("agent_session_stopped")(self._native_stop)
        app.event(re.compile(".*"))(self._other)  # Without an ack, Slack would send it again.
        app.action(re.compile(".*"))(self._click)
        return app

    async def _message(self, event: dict[str, Any]) -> None:
        message = from_event(event, self._me)
        if message is None or not await self._door.hear(message):
            log.debug("message ignored", channel=event["channel"], ts=event.get("ts"))

    async def _native_stop(self, event: dict[str, Any]) -> None:
        stop = Stop(user=event["user"], thread_ts=event.get("thread_ts"))
        key = f"stop:{event['channel']}:{event['event_ts']}"
        await self._door.click(event["channel"], key, stop)

    async def _other(self, event: dict[str, Any]) -> None:
        log.debug("event ignored", type=event.get("type"))

    async def _click(self, ack: AsyncAck, body: dict[str, Any], action: dict[str, Any]) -> None:
        user, container = body["user"]["id"], body.get("container") or {}
        channel = container.get("channel_id") or (body.get("channel") or {}).get("id") or ""
        thread_ts = container.get("thread_ts") or (body.get("message") or {}).get("thread_ts")
        click = read_click(action, user, thread_ts)
        # Slack never sends a click twice, and a second one on a button finds it settled.
        if click is None or not await self._door.click(channel, secrets.token_hex(16), click):
            hint = asyncio.create_task(self._no_record(channel, user, thread_ts))
            self._hints.add(hint)
            hint.add_done_callback(self._hints.discard)
        await ack()

    async def _no_record(self, channel: str, user: str, thread_ts: str | None) -> None:
        """There is no thread whose outbox could carry this."""
        where = {"channel": channel, "user": user, "thread_ts": thread_ts}
        with suppress(SlackFailure):
            await self._api.look_up("chat_postEphemeral", 30, text=_NO_RECORD, **where)
