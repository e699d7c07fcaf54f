"""The server's end of Socket Mode."""

import asyncio
import secrets
import uuid
from collections import deque
from contextlib import suppress

from aiohttp import WSMessage, WSMsgType, web

from sayso_handlers.standins.values import Json

from .changes import ChangeFeed
from .settings import AppSettings

MAX_CONNECTIONS = 10


def drop_connection(request: web.Request) -> None:
    if request.transport:
        request.transport.abort()


class Sockets:
    def __init__(self, settings: AppSettings, changes: ChangeFeed) -> None:
        self._settings = settings
        self._changes = changes
        self._tickets: set[str] = set()
        self._acks: dict[str, asyncio.Future[object]] = {}
        self.pongs = 0
        self._pongs: set[asyncio.Task[None]] = set()
        self._links: deque[tuple[web.WebSocketResponse, web.Request]] = deque()

    @property
    def count(self) -> int:
        return len(self._links)

    def issue_ticket(self) -> str:
        ticket = secrets.token_hex(16)
        self._tickets.add(ticket)
        return ticket

    async def serve(self, request: web.Request) -> web.StreamResponse:
        try:
            self._tickets.remove(request.query["ticket"])
        except KeyError:
            raise web.HTTPUnauthorized(text="unknown or used ticket") from None
        socket = web.WebSocketResponse(autoping=False)
        await socket.prepare(request)
        if self.count >= MAX_CONNECTIONS:
            await self._write(socket, {"type": "disconnect", "reason": "too_many_websockets"})
            return socket
        self._links.append((socket, request))
        try:
            await self._greet(socket)
            self._changes.announce()
            if reason := self._settings.hang_up_with:
                await self._write(socket, {"type": "disconnect", "reason": reason})
                return socket
            async for frame in socket:
                if self._settings.answer_pings:
                    await self._read(socket, frame)
        finally:
            self._forget(socket)
        return socket

    async def deliver(self, envelope: Json) -> object:
        """Send to the next connection in turn. Return the ack's payload, however long it takes."""
        if not (self._links and self._settings.socket_mode):
            raise ConnectionError("no socket is open")
        self._links.rotate()
        socket, _ = self._links[0]
        id = str(uuid.uuid4())
        self._acks[id] = asyncio.Future()
        try:
            await self._write(
                socket, {"envelope_id": id, "accepts_response_payload": False, **envelope}
            )
            return await self._acks[id]
        finally:
            del self._acks[id]

    async def request_reconnect(self, reason: str) -> None:
        for socket, _ in list(self._links):
            await self._write(socket, {"type": "disconnect", "reason": reason})

    def drop_all(self) -> None:
        for pong in self._pongs:
            pong.cancel()
        for socket, request in list(self._links):
            drop_connection(request)
            self._forget(socket)

    async def _greet(self, socket: web.WebSocketResponse) -> None:
        info = {"app_id": self._settings.app_id}
        await self._write(
            socket, {"type": "hello", "num_connections": self.count, "connection_info": info}
        )

    async def _read(self, socket: web.WebSocketResponse, frame: WSMessage) -> None:
        if frame.type is WSMsgType.PING:
            self._pongs.add(pong := asyncio.create_task(self._pong(socket, frame.data)))
            pong.add_done_callback(self._pongs.discard)
        elif frame.type is WSMsgType.TEXT:
            # Slack ignores whatever is not the ack of a waiting envelope.
            with suppress(ValueError, TypeError, KeyError, asyncio.InvalidStateError):
                ack = frame.json()
                self._acks[ack["envelope_id"]].set_result(ack.get("payload"))

    async def _pong(self, socket: web.WebSocketResponse, data: bytes) -> None:
        await asyncio.sleep(self._settings.pong_delay)
        with suppress(ConnectionError):
            await socket.pong(data)
            self.pongs += 1
            self._changes.announce()

    async def _write(self, socket: web.WebSocketResponse, frame: Json) -> None:
        if self._settings.answer_pings:
            with suppress(ConnectionError):
                await socket.send_json(frame)

    def _forget(self, socket: web.WebSocketResponse) -> None:
        self._links = deque(link for link in self._links if link[0] is not socket)
        self._changes.announce()
