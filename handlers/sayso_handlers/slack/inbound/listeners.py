"""The Bolt app. A listener only stores what came, and Slack gets its ack when it has."""

import asyncio
import logging
import os
import re
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import structlog
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.web.async_client import AsyncWebClient

from sayso.agent.definition.definition import Definition
from sayso.domain.directory import CannotTellYet
from sayso.domain.inputs import AnyClick, Click, Form, Stop
from sayso.facade import monitoring
from sayso.facade.conversations import FrontDoor, StoreError
from sayso.facade.moves import ChannelMoves
from sayso_handlers.slack.client.api import SlackApi, SlackFailure
from sayso_handlers.slack.client.installation import Identity
from sayso_handlers.slack.home import Home
from sayso_handlers.slack.inbound.directory import SlackDirectory
from sayso_handlers.slack.inbound.events import from_event, why_ignored
from sayso_handlers.slack.inbound.modals import CALLBACK_ID, NO_RECORD, ClickRefused, Modals
from sayso_handlers.slack.outbound.addresses import Addresses
from sayso_handlers.slack.outbound.response_urls import ResponseUrls
from sayso_handlers.slack.views.blocks import section
from sayso_handlers.slack.views.buttons import Opener, is_idle, read_clicks, read_opener
from sayso_handlers.slack.views.controls import Mistakes, modal

log = structlog.get_logger()

_NOT_OPENED = "Slack would not open the form. Please click again."
_NOTHING_TICKED = "Tick at least one option first, or reply in the thread."


class Listeners:
    def __init__(
        self,
        door: FrontDoor,
        api: SlackApi,
        me: Identity,
        addresses: Addresses,
        urls: ResponseUrls,
        definition: Definition,
        directory: SlackDirectory,
        moves: ChannelMoves,
    ) -> None:
        self._moves = moves
        self._door = door
        self._api = api
        self._me = me
        self._directory = directory
        self._definition = definition
        self._modals = Modals(door, definition, directory)
        self._addresses = addresses
        self._urls = urls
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
            name="slack_bolt",  # Bolt sets the level of the logger that has this name.
            logger=bolt_log,
            # With a token, Bolt calls auth.test itself, and acks and drops events if that fails.
            client=AsyncWebClient(base_url=self._api.client.base_url),
            authorize=authorize,
            process_before_response=True,
            request_verification_enabled=False,  # The server does it, before anything is parsed.
            attaching_conversation_kwargs_enabled=False,
            ignoring_self_events_enabled=False,  # The listeners do it, and log that they did.
        )
        app.error(_not_acked)
        app.use(self._meet_channel)
        # Bolt tries listeners in turn, which is not cheap, so the usual ones come first.
        app.event("message")(self._message)
        app.event("app_mention")(self._message)

        @app.action(re.compile("^(approve|deny)"))
        async def clicked(ack: AsyncAck, body: dict[str, Any], action: dict[str, Any]) -> None:
            clicker = _clicker(body)
            if (url := body.get("response_url")) and (message := body.get("message")):
                self._urls.keep(clicker.channel or "", message["ts"], url)
            try:
                if opener := read_opener(action):
                    await self._open(opener, clicker, body["trigger_id"])
                elif not is_idle(action):
                    await self._store(read_clicks(action, body.get("state") or {}, clicker))
                    if clicker.channel == clicker.user:
                        home.refresh_soon(clicker.user)
            except ClickRefused as refusal:
                monitoring.ignored("refused", user=clicker.user, detail=str(refusal))
                self._whisper(clicker, str(refusal))
            await ack()

        home.register(app)
        app.action(re.compile(".*"))(clicked)
        app.view(CALLBACK_ID)(self._submitted)
        app.event("agent_session_stopped")(self._native_stop)
        app.event("channel_id_changed")(self._id_changed)
        app.event(re.compile(".*"))(self._other)  # Without an ack, Slack would send it again.
        return app

    async def _meet_channel(
        self, body: dict[str, Any], next_: Callable[[], Awaitable[None]]
    ) -> None:
        """Before anything is filed under a channel's id, its records are where that id leads."""
        event, container = body.get("event") or {}, body.get("container") or body
        if isinstance(event.get("channel"), str):
            event["channel"] = await self._moves.meet(event["channel"])
        elif container.get("channel_id"):
            with suppress(StoreError):  # Its listener tells the person.
                container["channel_id"] = await self._moves.meet(container["channel_id"])
        await next_()

    async def _id_changed(self, event: dict[str, Any]) -> None:
        old, new = event["old_channel_id"], event["new_channel_id"]
        if old != new:
            await self._moves.follow(old, new)
            log.info("a channel has a new id", old=old, new=new)

    async def _message(self, event: dict[str, Any]) -> None:
        message = from_event(event, self._me)
        is_new_post = message and not (message.thread_ts or message.change)
        settings = self._definition.settings
        if message and is_new_post and settings.triggers(message.channel, message.app_ids):
            message = message.model_copy(update={"is_trigger": True})
        elif message and message.app:  # If Slack cannot tell yet, it gets no ack and sends again.
            message = await self._directory.true_author(message)
        if message is None or not await self._door.hear(message):
            reason = "not_addressed" if message else why_ignored(event, self._me)
            monitoring.ignored(reason, channel=event["channel"], ts=event.get("ts"))

    async def _native_stop(self, event: dict[str, Any]) -> None:
        stop = Stop(user=event["user"], thread_ts=event.get("thread_ts"), ts=event["event_ts"])
        key = f"stop:{event['channel']}:{event['event_ts']}"
        if not await self._door.click(event["channel"], key, stop):
            monitoring.ignored("not_on_record", channel=event["channel"], user=stop.user)

    async def _other(self, event: dict[str, Any]) -> None:
        monitoring.ignored("unused_type", type=event.get("type"))

    async def _open(self, opener: Opener, clicker: Click, trigger_id: str) -> None:
        view = await self._modals.view(opener, clicker)
        try:
            await self._api.call("views_open", trigger_id=trigger_id, view=view)
        except SlackFailure as failure:
            log.warning("could not open a modal", modal=opener.modal, error=failure.code)
            await self._door.hint(opener.wait_id, clicker, _NOT_OPENED)

    async def _submitted(self, ack: AsyncAck, body: dict[str, Any], view: dict[str, Any]) -> None:
        try:
            await self._store([await self._modals.read(view, body["user"]["id"])])
        except Mistakes as mistakes:
            await ack(response_action="errors", errors=mistakes.by_block)
        except ClickRefused as refusal:
            monitoring.ignored("refused", user=body["user"]["id"], detail=str(refusal))
            await ack(response_action="update", view=modal("Not sent", [section(str(refusal))]))
        else:
            await ack()

    async def _store(self, clicks: list[AnyClick]) -> None:
        is_on_record = False
        for click in clicks:
            if isinstance(click, Form) and not (click.options or click.values):
                raise ClickRefused(_NOTHING_TICKED)
            # Slack never sends a click twice, and a second one on a button finds it settled.
            key = secrets.token_hex(16)
            is_on_record |= await self._door.click(click.channel or "", key, click)
        if not is_on_record:
            raise ClickRefused(NO_RECORD)

    def _whisper(self, clicker: Click, text: str) -> None:
        """Nothing was stored, so no outbox carries this, and the ack does not wait for it."""

        async def whisper() -> None:
            with suppress(SlackFailure):
                address = clicker.channel or clicker.user
                await self._addresses.whisper(address, clicker.thread_ts, clicker.user, text)

        hint = asyncio.create_task(whisper())
        self._hints.add(hint)
        hint.add_done_callback(self._hints.discard)


async def _not_acked(error: Exception) -> None:
    # In an outage, every event would bring the same traceback.
    is_outage = isinstance(error, StoreError | CannotTellYet)
    why = {"error": str(error)} if is_outage else {"exc_info": error}
    log.error("an event failed before the inbox, and is not acknowledged", **why)


def _clicker(body: dict[str, Any]) -> Click:
    """App Home is in no channel, so a click there is answered in the person's DM."""
    user, container = body["user"]["id"], body.get("container") or {}
    channel = container.get("channel_id") or (body.get("channel") or {}).get("id") or user
    thread_ts = container.get("thread_ts") or (body.get("message") or {}).get("thread_ts")
    ts = body["actions"][0].get("action_ts")
    return Click(user=user, channel=channel, thread_ts=thread_ts, ts=ts)
