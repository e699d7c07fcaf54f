"""A server that needs a sign-in. Each call has a connection of its own, under its owner's token.

No token is used to keep the tools current. Their list is stored, and each call renews it.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from mcp import types
from mcp.shared.exceptions import MCPError

from sayso_tools.connections.lending import owner_of
from sayso_tools.contract import (
    Arguments,
    NoResult,
    Output,
    StaleApproval,
    Tool,
    ToolContext,
    ToolError,
)
from sayso_tools.mcp.config import McpServer
from sayso_tools.mcp.link import ServerLink, ToolListing
from sayso_tools.mcp.names import tool_name
from sayso_tools.mcp.source import CHANGED, REFUSALS, ServerSource, root_of
from sayso_tools.mcp.transports import TurnedAway, never_arrived, over_http
from sayso_tools.support.fingerprints import digest
from sayso_tools.support.words import in_words
from sayso_tools.waits import NeedsSignIn

T = TypeVar("T")
StoredListing = dict[str, Any]

_NOBODY = ""
_LOOK_EVERY = 2.0
_SHARE_OF_TIMEOUT = 0.4
"""For connecting. With the wait for a token, that stays within the call's time."""


class ListKeeper(Protocol):
    """Neither method fails: without a record, the list stays as it was."""

    is_shared: bool
    """Whether another process may change a list."""

    async def read(self, server: str, known: str) -> tuple[str, StoredListing] | None:
        """With its digest, unless that is the `known` one."""

    async def revise(
        self, server: str, change: Callable[[StoredListing], StoredListing]
    ) -> None: ...


class ProtectedServer(ServerSource):
    def __init__(self, name: str, config: McpServer, lists: ListKeeper, **hooks: Any) -> None:
        super().__init__(name, config, **hooks)
        self._lists, self._key = lists, f"{name} {digest(self._redact(config.url))[:16]}"
        self._digest, self._showing = "", asyncio.Lock()
        self._connect = self._connect_tool()
        self.tools, self.trouble = {self._connect.name: self._connect}, None

    async def run(self) -> None:
        await self._show()
        if self._digest:
            self.tried.set()
        with suppress(NeedsSignIn, ToolError, NoResult):  # Some servers tell anyone their tools.
            await self.list_for(_NOBODY, "")
        self.tried.set()
        while self._lists.is_shared:
            await asyncio.sleep(_LOOK_EVERY)
            await self._show()

    async def list_for(self, owner: str, token: str, patience: float | None = None) -> ToolListing:
        async def as_listed(_: ServerLink, listed: ToolListing) -> ToolListing:
            return listed

        return await self._visit(token, patience or self._config.connect_timeout, as_listed, owner)

    def _connect_tool(self) -> Tool:
        """It stays once there are others, since a call of it may still be waiting."""
        name, service = tool_name(self.name, "connect"), in_words(self.name)

        async def run(_: Arguments, context: ToolContext) -> Output:
            owner = owner_of(tool.is_personal, context)
            await self.list_for(owner, context.access_token, self._patience(tool))
            said = f"{service} is connected. Its tools that are on here start with {self.name}__."
            return Output(said, is_public=True)

        tool = Tool(
            name=name,
            title=f"Connect {service}",
            description=(
                f"Connect to {service} and load its tools. Call this only if a request needs "
                f"{service} and you have no tool for it. Its other tools ask for a sign-in by "
                "themselves."
            ),
            schema={"type": "object", "properties": {}, "additionalProperties": False},
            risk="read",
            fingerprint=digest(name, self._key, self._config.auth),
            validate=lambda _: {},
            run=run,
            trusted=True,
            connection=self.name,
            is_personal=self._config.auth == "person",
        )
        return tool

    async def _call(
        self, tool: Tool, remote_name: str, arguments: Arguments, context: ToolContext
    ) -> Output:
        async def call(link: ServerLink, listed: ToolListing) -> Output:
            if remote_name not in listed.offers:
                raise ToolError(f"The {self.name} server does not offer this tool to this account.")
            only = replace(listed, offers={remote_name: listed.offers[remote_name]})
            now, _ = await asyncio.to_thread(self._read, only)
            if [each.fingerprint for each in now] != [tool.fingerprint]:
                raise StaleApproval(CHANGED)
            try:
                return await link.call(remote_name, arguments, context)
            except MCPError as error:
                if never_arrived(error):
                    raise self._not_taken(error) from None
                if error.code in REFUSALS:
                    raise ToolError(f"The server refused the call: {error}") from None
                raise

        if not context.access_token:
            raise ToolError("Nobody can be signed in here, so nothing was sent.")
        owner = owner_of(tool.is_personal, context)
        return await self._visit(context.access_token, self._patience(tool), call, owner)

    async def _poll(self, arguments: Arguments, state: Any, context: ToolContext) -> Output | None:
        async def poll(link: ServerLink, _: ToolListing) -> Output | None:
            try:
                return await link.poll(state)
            except MCPError as error:
                raise self._not_taken(error) from None

        try:
            return await self._visit(context.access_token, self._config.connect_timeout, poll)
        except ToolError as error:  # It would pass for the task's own failure.
            raise NoResult(str(error)) from None

    def _patience(self, tool: Tool) -> float:
        timeout = self._adjust(tool).timeout or float("inf")
        return min(self._config.connect_timeout, timeout * _SHARE_OF_TIMEOUT)

    async def _visit(
        self,
        token: str,
        patience: float,
        work: Callable[[ServerLink, ToolListing], Awaitable[T]],
        listing_for: str | None = None,
    ) -> T:
        """A failure before `work` begins is a ToolError or NeedsSignIn. One after it is nothing."""
        transport = over_http(self._config, token)
        link = ServerLink(self.name, transport, lambda: None, tasks=self._config.tasks)
        working: asyncio.Future[T] | None = None
        try:
            async with asyncio.timeout(patience) as deadline, link.opened(listens=False):
                listed = ToolListing()
                if listing_for is not None:
                    await self._keep(listing_for, listed := await link.tools())
                deadline.reschedule(None)
                # In a task, or the SDK would wrap what it raises in a group.
                await asyncio.wait([working := asyncio.ensure_future(work(link, listed))])
        except Exception as error:
            if working is None:
                raise self._not_taken(error, patience) from None
            if not working.done():
                raise NoResult(self._explain(error)) from None
        finally:
            if working:
                working.cancel()
        return working.result()

    def _not_taken(self, error: Exception, waited: float | None = None) -> Exception:
        if isinstance(root := root_of(error), TurnedAway) and root.demand is not None:
            return NeedsSignIn(root.demand)
        why = self._explain(error, waited)
        return ToolError(f"The {self.name} server did not take the call. {why}")

    async def _keep(self, owner: str, listed: ToolListing) -> None:
        def change(old: StoredListing) -> StoredListing:
            offers = {
                name: offer.model_dump(mode="json", by_alias=True, exclude_none=True)
                for name, offer in listed.offers.items()
            }
            tools = _merged(old.get("tools", {}), self._redact(offers), owner)
            return {"tools": tools, "lost": self._redact(listed.lost), "tasks": listed.has_tasks}

        await self._lists.revise(self._key, change)
        await self._show()

    async def _show(self) -> None:
        async with self._showing:
            if found := await self._lists.read(self._key, self._digest):
                tools, self.flaws = await asyncio.to_thread(lambda: self._read(_listing(found[1])))
                self.tools = {tool.name: tool for tool in (self._connect, *tools)}
                self._digest = found[0]
                self._on_change()


def _merged(old: StoredListing, offers: dict[str, Any], owner: str) -> StoredListing:
    """People may be shown different tools. One goes only when whoever brought it has lost it."""
    tools = {name: entry for name, entry in old.items() if entry["by"] != owner}
    for name, offer in offers.items():
        other = tools.get(name)
        is_news = other is None or (
            owner != _NOBODY and (other["offer"] != offer or other["by"] == _NOBODY)
        )
        if is_news:
            tools[name] = {"offer": offer, "by": owner}
    return tools


def _listing(stored: StoredListing) -> ToolListing:
    offers = {name: types.Tool.model_validate(it["offer"]) for name, it in stored["tools"].items()}
    return ToolListing(offers, stored["lost"], stored["tasks"])
