"""What the rest of Sayso sees of a server, however it is connected to."""

import asyncio
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import httpx2
from mcp import types
from mcp.shared.exceptions import ConnectionClosedError, MCPError

from sayso_tools.contract import Arguments, Output, Tool, ToolContext
from sayso_tools.mcp.config import McpServer
from sayso_tools.mcp.link import ToolListing
from sayso_tools.mcp.offers import Redact, needs_a_task, to_tool
from sayso_tools.mcp.transports import TurnedAway

CHANGED = "The server has changed this tool, so the call did not run."
REFUSALS = (
    types.INVALID_PARAMS,
    types.METHOD_NOT_FOUND,
    types.HEADER_MISMATCH,
    types.MISSING_REQUIRED_CLIENT_CAPABILITY,
    types.UNSUPPORTED_PROTOCOL_VERSION,
    types.URL_ELICITATION_REQUIRED,
)
"""The errors that a server gives before it acts."""

_LONGEST_TROUBLE = 500


def root_of(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return (error.__cause__ or error) if isinstance(error, ConnectionClosedError) else error


class ServerSource(ABC):
    def __init__(
        self,
        name: str,
        config: McpServer,
        *,
        redact: Redact,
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
        self._config = config
        self._redact, self._adjust, self._on_change = redact, adjust, on_change
        self._last_words: deque[str] = deque(maxlen=3)

    @abstractmethod
    async def run(self) -> None:
        """Until cancelled."""

    @abstractmethod
    async def _call(
        self, tool: Tool, remote_name: str, arguments: Arguments, context: ToolContext
    ) -> Output: ...

    @abstractmethod
    async def _poll(
        self, arguments: Arguments, state: Any, context: ToolContext
    ) -> Output | None: ...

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

    def _explain(self, error: BaseException, waited: float | None = None) -> str:
        match error := root_of(error):
            case TimeoutError() | httpx2.TimeoutException():
                why = (
                    f"It did not answer within {waited or self._config.connect_timeout:g} seconds."
                )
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
