"""Running the MCP servers, and keeping a definition in step with what they offer."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import structlog

from sayso.agent.definition.definition import Definition
from sayso.redaction import Redactor
from sayso.settings import Settings
from sayso.settings.toolbox import overridden
from sayso_tools.contract import Tool

log = structlog.get_logger()

ServedTools = Callable[[Settings], dict[str, Tool]]
"""What the servers offer now, as it would be under these settings."""


@asynccontextmanager
async def running_servers(
    definition: Definition, *, patience: float | None = 10, logged: bool = False
) -> AsyncIterator[ServedTools]:
    """Waits that long for first connects. A slower server's tools appear when it is ready."""
    settings, own_names = definition.settings, [*definition.tools]
    if not settings.mcp:
        yield lambda _: {}
        return
    from sayso_tools.mcp.server import Server  # The SDK takes a second to import.

    def adjust(tool: Tool) -> Tool:
        return _fitted(definition.settings, tool)

    def served(under: Settings) -> dict[str, Tool]:
        return {n: _fitted(under, tool) for server in servers for n, tool in server.tools.items()}

    def publish() -> None:
        own_tools = {name: definition.tools[name] for name in own_names}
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
    servers = [
        Server(name, config, folder, redact=redact, adjust=adjust, on_change=on_change)
        for name, config in settings.mcp.items()
    ]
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
    async with running_servers(live := definition.snapshot(), patience=patience):
        return live.snapshot()
