"""An MCP server over HTTP, in the test's own process, that replies whatever it is told to."""

from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.support.mcp import http

OLD, NEW = "2025-11-25", "2026-07-28"


def offer(name, properties=None, **more):
    return {"name": name, "inputSchema": {"type": "object", "properties": properties or {}}, **more}


def said(text, **more):
    return {"result": {"content": [{"type": "text", "text": text}], **more}}


class ScriptedServer:
    def __init__(self, tools, protocol):
        self.protocol = protocol
        self.pages = {None: {"result": {"tools": tools}}}
        """The reply to a listing, by its cursor."""
        self.replies = []
        """To the next calls: the fields of a JSON-RPC message, or a whole response."""
        self.calls = []
        """The arguments of each."""
        self.params = []
        """The whole of each."""
        self.info = {"name": "scripted", "version": "1"}
        self.config = ""

    async def handle(self, request):
        message = await request.json()
        if "id" not in message:
            return web.Response(status=202)
        if isinstance(reply := self._reply(message), web.Response):
            return reply
        if self.protocol == NEW and "result" in reply:
            required = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
            reply = {"result": required | reply["result"]}
        session = {"Mcp-Session-Id": "one"} if self.protocol == OLD else {}
        return web.json_response({"jsonrpc": "2.0", "id": message["id"], **reply}, headers=session)

    def _reply(self, message):
        params, able = message.get("params") or {}, {"capabilities": {"tools": {}}}
        match message["method"]:
            case "server/discover" if self.protocol == NEW:
                return {"result": {"supportedVersions": [NEW], **able}}
            case "initialize" if self.protocol == OLD:
                return {"result": {"protocolVersion": OLD, "serverInfo": self.info, **able}}
            case "tools/list":
                unknown = {"error": {"code": -32602, "message": "No such cursor"}}
                return self.pages.get(params.get("cursor"), unknown)
            case "tools/call":
                self.calls.append(params["arguments"])
                self.params.append(params)
                return self.replies.pop(0) if self.replies else said("Saved.")
        return {"error": {"code": -32601, "message": "Method not found"}}


@asynccontextmanager
async def scripted_server(*tools, protocol=NEW):
    """Its `config` names it "wiki"."""
    server, app = ScriptedServer([*tools], protocol), web.Application()
    app.router.add_post("/mcp", server.handle)
    async with TestServer(app, host="127.0.0.1") as site:
        server.config = http("wiki", site.port)
        yield server
