"""An MCP server over HTTP whose calls become tasks. It refuses what the extension forbids."""

from contextlib import asynccontextmanager
from datetime import UTC, datetime

from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.support.mcp import http
from tests.support.mcp_scripted_server import NEW, offer, said

TASKS = "io.modelcontextprotocol/tasks"


class Refusal(Exception):
    def __init__(self, code, message, **more):
        self.error = {"code": code, "message": message, **more}


class TaskServer:
    def __init__(self):
        self.tasks = {}
        """By id. They outlast a restart."""
        self.hints = {"ttlMs": 3_600_000, "pollIntervalMs": 1000}
        self.question = None
        """A form that a call asks before it becomes a task."""
        self.needs_a_task = True
        self.seen = []
        """The method of each request that was accepted."""
        self.port, self.config = 0, ""

    def move(self, status, **fields):
        """The latest task."""
        [*self.tasks.values()][-1].update(status=status, lastUpdatedAt=_now(), **fields)

    def complete(self, text, **more):
        self.move("completed", result={"content": [{"type": "text", "text": text}], **more})

    @asynccontextmanager
    async def up(self):
        """Always on the same port. Its `config` names it "ci"."""
        app = web.Application()
        app.router.add_post("/mcp", self._handle)
        async with TestServer(app, host="127.0.0.1", port=self.port) as site:
            self.port, self.config = site.port, http("ci", site.port)
            yield self

    async def _handle(self, request):
        message = await request.json()
        if "id" not in message:
            return web.Response(status=202)
        envelope = {"jsonrpc": "2.0", "id": message["id"]}
        try:
            result = self._answer(message["method"], message["params"], request.headers)
        except Refusal as refusal:
            status = 404 if refusal.error["code"] == -32601 else 400
            return web.json_response(envelope | {"error": refusal.error}, status=status)
        self.seen.append(message["method"])
        return web.json_response(envelope | {"result": {"resultType": "complete"} | result})

    def _answer(self, method, params, headers):
        named = params.get("taskId", params.get("name"))
        routing = [headers.get(it) for it in ("MCP-Protocol-Version", "Mcp-Method", "Mcp-Name")]
        if routing != [NEW, method, named]:
            raise Refusal(-32020, "The headers do not match the body")
        uncached = {"ttlMs": 0, "cacheScope": "private"}
        match method:
            case "server/discover":
                able = {"tools": {}, "extensions": {TASKS: {}}}
                return uncached | {"supportedVersions": [NEW], "capabilities": able}
            case "tools/list":
                need = "required" if self.needs_a_task else "optional"
                return uncached | {"tools": [offer("build", execution={"taskSupport": need})]}
            case "tools/call" | "tasks/get" | "tasks/cancel":
                able = params["_meta"]["io.modelcontextprotocol/clientCapabilities"]
                if TASKS not in able.get("extensions", {}):
                    if method == "tools/call" and not self.needs_a_task:
                        return said("Built at once.")["result"]
                    needed = {"requiredCapabilities": {"extensions": {TASKS: {}}}}
                    raise Refusal(-32021, "Missing required client capability", data=needed)
                return self._start(params) if method == "tools/call" else self._task(method, named)
        raise Refusal(-32601, "Method not found")

    def _start(self, params):
        if self.question and "inputResponses" not in params:
            return {"resultType": "input_required", "inputRequests": {"first": self.question}}
        name, times = f"task-{len(self.tasks) + 1}", {"createdAt": _now(), "lastUpdatedAt": _now()}
        self.tasks[name] = {"taskId": name, "status": "working"} | times | self.hints
        return {"resultType": "task"} | self.tasks[name]

    def _task(self, method, name):
        if name not in self.tasks:
            raise Refusal(-32602, "Task has expired")
        return self.tasks[name] if method == "tasks/get" else {}  # Cancelling is optional.


def form(message):
    schema = {"type": "object", "properties": {"region": {"type": "string"}}}
    params = {"mode": "form", "message": message, "requestedSchema": schema}
    return {"method": "elicitation/create", "params": params}


def _now():
    return datetime.now(UTC).isoformat()
