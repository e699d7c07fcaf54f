"""The one owner of the Socket Mode connection.

The SDK's client is not used: it reconnects from three places at once, and for ever if the token is
bad. Envelopes still go through Bolt.
"""

import asyncio
import json
import random
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

import aiohttp
import structlog
from slack_bolt.async_app import AsyncApp
from slack_bolt.request.async_request import AsyncBoltRequest
from slack_bolt.response import BoltResponse

from sayso_handlers.slack.client.api import RateLimited, SlackApi, SlackFailure
from sayso_handlers.slack.client.installation import (
    SocketModeOff,
    advice_on_sharing,
    socket_address,
)

log = structlog.get_logger()

Socket = aiohttp.ClientWebSocketResponse

_PING_EVERY = 5
_SILENCE = 20  # Pongs can take many seconds. A link is dead after this long without a frame.
_STEADY = 5  # A link that ends sooner counts as a failure, unless it brought something.
_ROUTINE = ("refresh_requested", "warning")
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
        self._envelopes = 0
        self._other_links = 0

    @property
    def is_connected(self) -> bool:
        return bool(self._live)

    async def check_token(self) -> None:
        with suppress(SlackFailure, SocketModeOff):  # Anything but a bad token may pass.
            await socket_address(self._api, self._app_token, patience=0)

    async def run(self) -> None:
        """Keep a link open until cancelled. Raises ConfigError if Slack rejects the token."""
        failures = 0
        try:
            while True:
                delay = min(2**failures / 4, _MAX_BACKOFF) * random.uniform(0.5, 1)
                failures = min(failures + 1, 10)
                try:
                    socket = await self._connect()
                except SocketModeOff as error:
                    log.error("cannot connect to Slack", error=str(error))
                except (SlackFailure, aiohttp.ClientError, TimeoutError) as error:
                    log.warning("cannot connect to Slack", error=getattr(error, "code", "socket"))
                    delay = error.seconds if isinstance(error, RateLimited) else delay
                else:
                    greeted, spent = asyncio.Event(), asyncio.Event()
                    steady_at, envelopes = time.monotonic() + _STEADY, self._envelopes
                    self._spawn(self._read(socket, greeted, spent))
                    await spent.wait()
                    was_of_use = time.monotonic() > steady_at or self._envelopes > envelopes
                    if greeted.is_set() and was_of_use:
                        failures, delay = 0, 0.1
                await asyncio.sleep(delay)
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _connect(self) -> Socket:
        return await self._session.ws_connect(
            await socket_address(self._api, self._app_token, patience=0),
            timeout=aiohttp.ClientWSTimeout(ws_receive=_SILENCE, ws_close=1),
            proxy=self._api.client.proxy,
        )

    async def _read(self, socket: Socket, greeted: asyncio.Event, spent: asyncio.Event) -> None:
        pings = asyncio.create_task(_ping(socket))
        try:
            async with asyncio.timeout(_HANDOVER) as deadline:
                async for frame in socket:
                    envelope = _parse(frame)
                    if envelope.get("type") == "hello":
                        deadline.reschedule(None)
                        self._greet(socket, envelope)
                        greeted.set()
                    elif envelope.get("type") == "disconnect":
                        reason = envelope.get("reason")
                        tell = log.info if reason in _ROUTINE else log.warning
                        tell("Slack is ending the link", reason=reason)
                        # Read on while the next link opens, so that there is no gap.
                        deadline.reschedule(asyncio.get_running_loop().time() + _HANDOVER)
                        spent.set()
                    elif "envelope_id" in envelope:
                        self._envelopes += 1
                        self._spawn(self._dispatch(socket, envelope))
            if not spent.is_set():
                log.warning("the link to Slack was cut", code=socket.close_code)
        except TimeoutError:
            if not spent.is_set():
                log.warning("the link to Slack went silent")
        finally:
            pings.cancel()
            self._live.discard(socket)
            spent.set()
            await socket.close()

    def _greet(self, socket: Socket, hello: dict[str, Any]) -> None:
        if not self._live:
            log.info("connected to Slack")
            self._after_gap()
        self._live.add(socket)
        others = hello.get("num_connections", 0) - len(self._live)
        if others > self._other_links:
            log.warning("events are shared", advice=advice_on_sharing(others))
        self._other_links = max(others, 0)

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


async def _ping(socket: Socket) -> None:
    """aiohttp's own heartbeat would allow a pong only half of the time between pings."""
    with suppress(ConnectionError):
        while True:
            await asyncio.sleep(_PING_EVERY)
            await socket.ping()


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
