"""One server over time: its owner task connects, keeps its tools current, and reconnects."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import httpx2
from mcp import types
from mcp.shared.exceptions import ConnectionClosedError, MCPError

from sayso_tools.contract import Arguments, Output, StaleApproval, Tool, ToolContext, ToolError
from sayso_tools.mcp.config import McpServer
from sayso_tools.mcp.link import ServerLink, ToolListing
from sayso_tools.mcp.offers import needs_a_task, to_tool
from sayso_tools.mcp.transports import TurnedAway, never_arrived, over_http, over_stdio

_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 60.0
_CHECK_EVERY = 60.0
_LONGEST_TROUBLE = 500
_REFUSALS = (
    types.INVALID_PARAMS,
    types.METHOD_NOT_FOUND,
    types.HEADER_MISMATCH,
    types.MISSING_REQUIRED_CLIENT_CAPABILITY,
    types.UNSUPPORTED_PROTOCOL_VERSION,
    types.URL_ELICITATION_REQUIRED,
)
"""The errors that a server gives before it acts."""


class Server:
    def __init__(
        self,
        name: str,
        config: McpServer,
        folder: Path,
        *,
        redact: Callable[[Any], Any],
        adjust: Callable[[Tool], Tool],
        on_change: Callable[[], None],
    ) -> None:
        """`adjust` applies the config's overrides to a tool."""
        self.name = name
        self.tools: dict[str, Tool] = {}
        """As last listed, also while the server is down, and without the overrides."""
        self.flaws: list[str] = []
        """Why each tool that it lists in vain is left out."""
        self.trouble: str | None = "It is still connecting."
        self.tried = asyncio.Event()
        """Set when the first attempt to connect has ended, either way."""
        self._config, self._folder = config, folder
        self._redact, self._adjust, self._on_change = redact, adjust, on_change
        self._link: ServerLink | None = None
        self._listed = ToolListing()
        self._last_words: deque[str] = deque(maxlen=3)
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
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._wake.wait()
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

    def _read(self, listed: ToolListing) -> tuple[list[Tool], list[str]]:
        tools, lost = [], dict(listed.lost)
        for name, offer in listed.offers.items():
            try:
                if listed.has_tasks or not needs_a_task(offer):
                    tool = to_tool(self.name, self._config, offer, self._redact, self._call)
                    tools.append(replace(tool, poll=self._poll))
            except Exception as error:
                lost[name] = f"Its schema cannot be used: {error}."
        return tools, [
            self._in_brief(f'mcp.{self.name} has a malformed tool, "{name}", left out. {why}')
            for name, why in lost.items()
        ]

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
                raise StaleApproval("The server has changed this tool, so the call did not run.")
            try:
                return await link.call(remote_name, arguments, context)
            except MCPError as error:
                if never_arrived(error):
                    failed, why = link, self._explain(error)
                elif error.code in _REFUSALS:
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

    def _explain(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, ConnectionClosedError):
            error = error.__cause__ or error
        match error:
            case TimeoutError() | httpx2.TimeoutException():
                why = f"It did not answer within {self._config.connect_timeout:g} seconds."
            case TurnedAway():
                why = str(error)
            case ConnectionClosedError():
                why = "It closed the connection."
            case MCPError():
                why = f"It answered with an error: {error}"
            case _:
                why = f"{type(error).__name__}: {error}"
        if self._last_words:
            why += f" Its last output: {self._redact(' '.join(self._last_words))[-300:]}"
        return self._in_brief(why)

    def _in_brief(self, why: str) -> str:
        return " ".join(self._redact(why).split())[:_LONGEST_TROUBLE]
