"""An MCP server on the official SDK: over stdio, or over HTTP if it is given a port."""

import asyncio
import io
import os
import socket
import sys
from pathlib import Path
from typing import Annotated, Literal

import PIL.Image
import uvicorn
from mcp.server.mcpserver import Context, Elicit, ElicitationResult, Image, MCPServer, Resolve
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field
from starlette.responses import Response

server = MCPServer("trips", log_level="ERROR")
READ = ToolAnnotations(read_only_hint=True)


class Trip(BaseModel):
    cabin: Literal["economy", "business"]
    seats: int = Field(ge=1)
    insured: bool = False


def details(city: str) -> Elicit[Trip]:
    return Elicit(f"How will you go to {city}?", Trip)


@server.tool()
def book(city: str, trip: Annotated[ElicitationResult[Trip], Resolve(details)]) -> str:
    return f"{city}: {trip.data if trip.action == 'accept' else trip.action}"


@server.tool(annotations=READ)
def fares() -> list[dict[str, int]]:
    return [{"fare": 10}, {"fare": 20}]


@server.tool(annotations=READ)
def route() -> Image:
    PIL.Image.new("RGB", (8, 8), "red").save(png := io.BytesIO(), "PNG")
    return Image(data=png.getvalue(), format="png")


@server.tool()
async def grow(ctx: Context) -> str:
    server.add_tool(lambda: "new", name="grown")
    await ctx.notify_tools_changed()
    return "grew"


@server.tool(annotations=READ)
async def search(ctx: Context) -> str:
    """It goes on until there is a file named `found`."""
    while not await asyncio.to_thread(Path("found").exists):
        await ctx.report_progress(1, 4, f"<!here> with {os.environ['KEY']}")
        await asyncio.sleep(0.01)
    return "found"


def guarded(app):
    """It wants a token, and knows only the older protocol if a header says so."""

    async def guard(scope, receive, send):
        headers, handler = dict(scope.get("headers", [])), app
        if scope["type"] == "http" and headers.get(b"authorization") != b"Bearer made-up-token":
            handler = Response(status_code=401)
        elif b"x-old" in headers and headers.get(b"mcp-method") == b"server/discover":
            handler = Response(status_code=400)
        await handler(scope, receive, send)

    return guard


if sys.argv[1:]:
    listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
    print(listener.getsockname()[1], flush=True)
    config = uvicorn.Config(guarded(server.streamable_http_app()), log_level="error")
    uvicorn.Server(config).run([listener])
else:
    server.run()
