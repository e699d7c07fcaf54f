"""A page says where it is looking, and gets a snapshot whenever what is there changes."""

import asyncio
from contextlib import suppress

from aiohttp import WSCloseCode, web
from pydantic import ValidationError

from ..stage import Stage
from .snapshot import Viewpoint, take_snapshot

_PAUSE_SECONDS = 0.04  # Lets a burst of changes become one snapshot.


async def serve_live(stage: Stage, request: web.Request) -> web.WebSocketResponse:
    socket = web.WebSocketResponse()
    await socket.prepare(request)
    with suppress(ConnectionError):
        await _Viewer(stage, socket).serve()
    return socket


class _Viewer:
    def __init__(self, stage: Stage, socket: web.WebSocketResponse) -> None:
        self._stage = stage
        self._socket = socket
        self._place = Viewpoint()
        self._stale = asyncio.Event()
        self._shown: object = None

    async def serve(self) -> None:
        unsubscribe = self._stage.subscribe(self._stale.set)
        tasks = [asyncio.create_task(self._listen()), asyncio.create_task(self._show())]
        try:
            ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            ended.pop().result()
        finally:
            unsubscribe()
            for task in tasks:
                task.cancel()

    async def _listen(self) -> None:
        try:
            async for message in self._socket:
                self._place, self._shown = Viewpoint.model_validate_json(message.data), None
                self._stale.set()
        except ValidationError:
            await self._socket.close(code=WSCloseCode.UNSUPPORTED_DATA)

    async def _show(self) -> None:
        while await self._stale.wait():
            self._stale.clear()
            snapshot = await take_snapshot(self._stage, self._place)
            if snapshot != self._shown:
                self._shown = snapshot
                await self._socket.send_json(snapshot)
            await asyncio.sleep(_PAUSE_SECONDS)
