"""One server over time: its owner task connects, keeps its tools current, and reconnects."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcp.shared.exceptions import MCPError

from sayso_tools.contract import Arguments, Output, StaleApproval, Tool, ToolContext, ToolError
from sayso_tools.mcp.config import McpServer
from sayso_tools.mcp.link import ServerLink, ToolListing
from sayso_tools.mcp.source import CHANGED, REFUSALS, ServerSource
from sayso_tools.mcp.transports import never_arrived, over_http, over_stdio
from sayso_tools.support.events import is_set_within

_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 60.0
_CHECK_EVERY = 60.0


class Server(ServerSource):
    def __init__(self, name: str, config: McpServer, folder: Path, **hooks: Any) -> None:
        super().__init__(name, config, **hooks)
        self._folder = folder
        self._link: ServerLink | None = None
        self._listed = ToolListing()
        self._wake = asyncio.Event()
        self._waiting: list[asyncio.Event] = [self.tried]

    async def run(self) -> None:
        """Until cancelled."""
        pause = _FIRST_PAUSE
        while True:
            began = time.monotonic()
            await self._connect()
            if time.monotonic() - began > self._config.connect_timeout + _LONGEST_PAUSE:
                pause = _FIRST_PAUSE
            due = time.monotonic() + pause
            while not self._waiting and (left := due - time.monotonic()) > 0:
                await self._rest(left)
            pause = min(pause * 2, _LONGEST_PAUSE)

    async def _connect(self) -> None:
        """Returns when the connection has failed or ended."""
        link = ServerLink(self.name, self._transport(), self._wake.set, tasks=self._config.tasks)
        was_up = False
        try:
            async with asyncio.timeout(self._config.connect_timeout) as deadline, link.opened():
                await self._list(link)
                deadline.reschedule(None)
                was_up = True
                await self._tend(link)
        except Exception as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from error
            self.trouble = self._explain(error)
            self._on_change()
            if not was_up:
                self._release_waiting()

    def _transport(self) -> Any:
        self._last_words.clear()
        if self._config.url:
            return over_http(self._config)
        return over_stdio(self._config, self._folder, self._last_words, self._wake.set)

    async def _tend(self, link: ServerLink) -> None:
        """Listing the tools is also the check of the server's health."""
        try:
            interval = _CHECK_EVERY
            while True:
                await self._rest(interval)
                if link.is_spent:
                    return
                try:
                    async with asyncio.timeout(self._config.connect_timeout):
                        await self._list(link)
                    interval = _CHECK_EVERY
                except (TimeoutError, MCPError):
                    if not link.calls:  # Otherwise it may be busy, and closing would cut them off.
                        raise
                    interval = _FIRST_PAUSE
        finally:
            self._link = None

    async def _rest(self, seconds: float) -> None:
        await is_set_within(self._wake, seconds)
        self._wake.clear()

    async def _list(self, link: ServerLink) -> None:
        listed = await link.tools()
        if has_changed := listed != self._listed:
            tools, self.flaws = await asyncio.to_thread(self._read, listed)
            self._listed, self.tools = listed, {tool.name: tool for tool in tools}
        self._link = link
        if has_changed or self.trouble:
            self.trouble = None
            self._on_change()
        if not link.is_spent:
            self._release_waiting()

    def _release_waiting(self) -> None:
        while self._waiting:
            self._waiting.pop().set()

    async def _call(
        self, tool: Tool, remote_name: str, arguments: Arguments, context: ToolContext
    ) -> Output:
        timeout = self._adjust(tool).timeout or float("inf")
        # Give up well within the call's time, or one that was never sent would count as unknown.
        patience = min(self._config.connect_timeout, timeout * 0.75)
        due = asyncio.get_running_loop().time() + patience
        failed: ServerLink | None = None
        why = "It is not connected."
        for _ in range(2):
            if self._link is None or self._link is failed or self._link.is_spent:
                await self._checked(due)
            if (link := self._link) is None or link is failed:
                break
            if (now := self.tools.get(tool.name)) is None or now.fingerprint != tool.fingerprint:
                raise StaleApproval(CHANGED)
            try:
                return await link.call(remote_name, arguments, context)
            except MCPError as error:
                if never_arrived(error):
                    failed, why = link, self._explain(error)
                elif error.code in REFUSALS:
                    raise ToolError(f"The server refused the call: {error}") from None
                else:
                    raise
        raise ToolError(f"The {self.name} server did not take the call. {self.trouble or why}")

    async def _poll(self, arguments: Arguments, state: Any, context: ToolContext) -> Output | None:
        """A task outlives its connection. Many may be waiting, so none hurries a new one."""
        return await self._link.poll(state) if self._link else None

    async def _checked(self, due: float) -> None:
        """Have the owner check the connection now, and make a new one if it must."""
        self._waiting.append(done := asyncio.Event())
        self._wake.set()
        with suppress(TimeoutError):
            async with asyncio.timeout_at(due):
                await done.wait()
