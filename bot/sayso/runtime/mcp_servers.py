"""Running the MCP servers, and keeping a definition in step with what they offer."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import structlog

from sayso.agent.definition.definition import Definition
from sayso.facade.conversations import FrontDoor, StoreError, open_front_door
from sayso.redaction import Redactor
from sayso.runtime.tool_lists import StoredLists, UnstoredLists
from sayso.settings import Settings
from sayso.settings.toolbox import is_served, overridden
from sayso_tools.contract import Tool

if TYPE_CHECKING:
    from sayso.facade.connections import ConnectionDesk

log = structlog.get_logger()

ServedTools = Callable[[Settings], dict[str, Tool]]
"""What the servers offer now, as it would be under these settings."""


@asynccontextmanager
async def running_servers(
    definition: Definition,
    door: FrontDoor | None = None,
    connections: "ConnectionDesk | None" = None,
    *,
    patience: float | None = 10,
    logged: bool = False,
) -> AsyncIterator[ServedTools]:
    """Waits that long for first connects. A slower server's tools appear when it is ready."""
    settings = definition.settings
    if not settings.mcp:
        yield lambda _: {}
        return
    from sayso_tools.mcp.protected import ProtectedServer  # The SDK takes a second to import.
    from sayso_tools.mcp.server import Server

    def adjust(tool: Tool) -> Tool:
        return _fitted(definition.settings, tool)

    def served(under: Settings) -> dict[str, Tool]:
        tools = (_fitted(under, tool) for server in servers for tool in server.tools.values())
        return {it.name: connections.lender.equipped(it) if connections else it for it in tools}

    def publish() -> None:
        own_tools = {n: tool for n, tool in definition.tools.items() if not is_served(settings, n)}
        troubles = {server.name: server.trouble for server in servers if server.trouble}
        definition.update(own_tools | served(definition.settings), troubles)
        definition.flaws = [flaw for server in servers for flaw in server.flaws]

    def on_change() -> None:
        before, known_flaws = definition.troubles, definition.flaws
        publish()
        for server in servers:
            if logged and server.trouble != before.get(server.name):
                if server.trouble:
                    log.warning(
                        "MCP server out of order", server=server.name, detail=server.trouble
                    )
                else:
                    log.info("MCP server connected", server=server.name, tools=len(server.tools))
            for flaw in server.flaws:
                if logged and flaw not in known_flaws:
                    log.warning("MCP tool left out", server=server.name, why=flaw)

    redact, folder = Redactor(settings.secret_values).value, settings.path.parent
    hooks = {"redact": redact, "adjust": adjust, "on_change": on_change}
    lists = StoredLists(door.database) if door else UnstoredLists()
    servers = [
        ProtectedServer(name, config, lists, **hooks)
        if config.auth
        else Server(name, config, folder, **hooks)
        for name, config in settings.mcp.items()
    ]
    for server in servers:
        if connections and isinstance(server, ProtectedServer):
            connections.on_connect[server.name] = server.list_for
    publish()
    owners = [asyncio.create_task(server.run()) for server in servers]
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                for server in servers:
                    await server.tried.wait()
        yield served
    finally:
        for owner in owners:
            owner.cancel()
        await asyncio.gather(*owners, return_exceptions=True)


def _fitted(settings: Settings, tool: Tool) -> Tool:
    return overridden(settings, replace(tool, timeout=settings.agent.tool_timeout))


async def discover_tools(definition: Definition, *, patience: float | None = 10) -> Definition:
    """With the servers' tools and troubles as they are now, for reading and not for calling."""
    settings, door = definition.settings, None
    async with AsyncExitStack() as stack:
        if any(server.auth for server in settings.mcp.values()) and not settings.env.lacks_database:
            with suppress(StoreError):
                door = await stack.enter_async_context(open_front_door(settings))
        live = definition.snapshot()
        await stack.enter_async_context(running_servers(live, door, patience=patience))
        return live.snapshot()
