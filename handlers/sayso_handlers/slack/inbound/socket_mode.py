"""The one owner of the Socket Mode connection.

The SDK's client is not used: it reconnects from three places at once, and for ever if the token is
bad. Envelopes still go through Bolt.
"""

import asyncio
import json
import random
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

import aiohttp
import structlog
from slack_bolt.async_app import AsyncApp
from slack_bolt.request.async_request import AsyncBoltRequest
from slack_bolt.response import BoltResponse

from sayso.settings import ConfigError
from sayso_handlers.slack.client.api import BAD_TOKEN, RateLimited, SlackApi, SlackFailure

log = structlog.get_logger()

Socket = aiohttp.ClientWebSocketResponse

_HEARTBEAT = 5  # A ping after this many silent seconds, and half as long for the pong.
_MAX_BACKOFF = 15
_HANDOVER = 10


class SocketSupervisor:
    def __init__(
        self,
        app: AsyncApp,
        api: SlackApi,
        session: aiohttp.ClientSession,
        app_token: str,
        after_gap: Callable[[], None],
    ) -> None:
        self._app = app
        self._api = api
        self._session = session
        self._app_token = app_token
        self._after_gap = after_gap
        self._live: set[Socket] = set()
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def is_connected(self) -> bool:
        return bool(self._live)

    async def check_token(self) -> None:
        with suppress(SlackFailure):  # Anything but a bad token may pass.
            await self._ticket()

    async def run(self) -> None:
        """Keep a link open until cancelled. Raises ConfigError if Slack rejects the token."""
        failures = 0
        try:
            while True:
                delay = min(2**failures / 4, _MAX_BACKOFF) * random.uniform(0.5, 1)
                failures = min(failures + 1, 10)
                try:
                    socket = await self._connect()
                except (SlackFailure, aiohttp.ClientError, TimeoutError) as error:
                    log.warning("cannot connect to Slack", error=getattr(error, "code", "socket"))
                    delay = error.seconds if isinstance(error, RateLimited) else delay
                else:
                    greeted, spent = asyncio.Event(), asyncio.Event()
                    self._spawn(self._read(socket, greeted, spent))
                    await spent.wait()
                    if greeted.is_set():
                        failures, delay = 0, 0.1
                await asyncio.sleep(delay)
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _ticket(self) -> str:
        try:
            ticket = await self._api.call("apps_connections_open", app_token=self._app_token)
        except SlackFailure as failure:
            if failure.code in BAD_TOKEN | {"missing_scope"}:
                raise ConfigError(
                    f"Slack rejected SLACK_APP_TOKEN ({failure.code}). Make an xapp- token with "
                    "connections:write on the app's Basic Information page."
                ) from None
            raise
        return str(ticket["url"])

    async def _connect(self) -> Socket:
        return await self._session.ws_connect(
            await self._ticket(),
            heartbeat=_HEARTBEAT,
            timeout=aiohttp.ClientWSTimeout(ws_close=1),
            proxy=self._api.client.proxy,
        )

    async def _read(self, socket: Socket, greeted: asyncio.Event, spent: asyncio.Event) -> None:
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_HANDOVER) as deadline:
                    async for frame in socket:
                        envelope = _parse(frame)
                        if envelope.get("type") == "hello":
                            deadline.reschedule(None)
                            self._greet(socket)
                            greeted.set()
                        elif envelope.get("type") == "disconnect":
                            # Read on while the next link opens, so that there is no gap.
                            deadline.reschedule(asyncio.get_running_loop().time() + _HANDOVER)
                            spent.set()
                        elif "envelope_id" in envelope:
                            self._spawn(self._dispatch(socket, envelope))
        finally:
            self._live.discard(socket)
            spent.set()
            await socket.close()

    def _greet(self, socket: Socket) -> None:
        if not self._live:
            log.info("connected to Slack")
            self._after_gap()
        self._live.add(socket)

    async def _dispatch(self, socket: Socket, envelope: dict[str, Any]) -> None:
        request = AsyncBoltRequest(mode="socket_mode", body=envelope.get("payload") or {})
        response = await self._app.async_dispatch(request)
        if response.status == 200:
            with suppress(ConnectionError):  # Slack sends it again, and we know it by then.
                await socket.send_json({"envelope_id": envelope["envelope_id"], **_reply(response)})

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def _parse(frame: aiohttp.WSMessage) -> dict[str, Any]:
    if frame.type is aiohttp.WSMsgType.TEXT:
        with suppress(ValueError):
            if isinstance(envelope := json.loads(frame.data), dict):
                return envelope
    return {}


def _reply(response: BoltResponse) -> dict[str, Any]:
    """What a command or a modal answers travels in the ack."""
    if not response.body:
        return {}
    is_json = response.headers.get("content-type", [""])[0].startswith("application/json")
    return {"payload": json.loads(response.body) if is_json else {"text": response.body}}
