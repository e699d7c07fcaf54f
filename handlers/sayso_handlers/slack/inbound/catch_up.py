"""Fetching the replies that unfinished runs missed while nobody was listening."""

import asyncio
from collections.abc import Callable

import structlog

from sayso.domain.directory import Directory, LookupFailed
from sayso.facade.conversations import FrontDoor, LiveThread, StoreError
from sayso_tools.support.events import is_set_within

log = structlog.get_logger()

# Slack allows about 50 reads a minute, and live conversations need some of them.
_THREADS_AT_ONCE = 15
_REST = 30
_RETRY_DELAYS = (2, 10, 60)


class CatchUp:
    def __init__(self, door: FrontDoor, directory: Directory, on_gap: Callable[[], None]) -> None:
        self._door = door
        self._directory = directory
        self._on_gap = on_gap
        self._wanted = asyncio.Event()

    def request(self) -> None:
        self._on_gap()
        self._wanted.set()

    async def run(self) -> None:
        while await self._wanted.wait():
            self._wanted.clear()
            try:
                await self._sweep()
            except StoreError:
                await asyncio.sleep(_RETRY_DELAYS[0])
                self.request()

    async def _sweep(self) -> None:
        """The latest threads first. A new gap starts the sweep again."""
        before = None
        while threads := await self._door.live_threads(before, _THREADS_AT_ONCE):
            await asyncio.gather(*map(self._fetch_patiently, threads))
            if len(threads) < _THREADS_AT_ONCE or await is_set_within(self._wanted, _REST):
                return
            before = threads[-1].started_at

    async def _fetch_patiently(self, thread: LiveThread) -> None:
        for delay in (*_RETRY_DELAYS, 0):
            try:
                return await self._fetch(thread)
            except LookupFailed as error:
                log.warning("could not catch up", channel=thread.channel, error=str(error))
            if await is_set_within(self._wanted, delay):
                return None
        return None

    async def _fetch(self, thread: LiveThread) -> None:
        # What is stored already is recognised, so only what was missed has any effect.
        since = f"{thread.asked_at.timestamp():.6f}"
        for message in await self._directory.said_since(thread.channel, thread.roots, since):
            await self._door.hear(message)
