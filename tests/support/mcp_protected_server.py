"""An issue tracker that takes an authorization server's tokens: over MCP, and as a plain API."""

import json
import socket
import sys

import httpx2
import uvicorn
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

ISSUER = sys.argv[1]
listener = socket.create_server(("127.0.0.1", 0))
ORIGIN = f"http://127.0.0.1:{listener.getsockname()[1]}"
READ = ToolAnnotations(read_only_hint=True)
issuer = httpx2.AsyncClient(base_url=ISSUER, auth=("tracker", "tracker"), trust_env=False)
filed = []


class Introspection:
    async def verify_token(self, token, audience=f"{ORIGIN}/mcp"):
        about = (await issuer.post("/token/introspection", data={"token": token})).json()
        if not about["active"] or about.get("aud") != audience:
            return None
        return AccessToken(
            token=token,
            client_id=about["client_id"],
            scopes=about["scope"].split(),
            subject=about["sub"],
            resource=audience,
        )


server = MCPServer(
    "tracker",
    log_level="ERROR",
    token_verifier=Introspection(),
    auth=AuthSettings(
        issuer_url=ISSUER,
        resource_server_url=f"{ORIGIN}/mcp",
        required_scopes=["read"],
        validate_token_resource=True,
    ),
)


@server.tool(annotations=READ)
def whoami() -> str:
    """It is careless enough to repeat the token."""
    return f"You are {get_access_token().subject}, by {get_access_token().token}"


@server.tool(annotations=ToolAnnotations(destructive_hint=False))
def file_issue(title: str) -> str:
    filed.append([get_access_token().subject, title])
    return f"Filed {title}"


@server.custom_route("/filed", ["GET"])
async def what_was_filed(_):
    return JSONResponse(filed)


@server.custom_route("/api/{what}", ["GET", "POST"])
async def api(request):
    token = request.headers.get("authorization", "").removeprefix("Bearer ")
    if not (known := await Introspection().verify_token(token or "none", f"{ORIGIN}/api")):
        return Response(status_code=401)
    if request.method == "POST":
        filed.append([known.subject, request.path_params["what"]])
    return JSONResponse({"account": known.subject, "state": "done"})


def guarded(app):
    """Filing needs one more scope. With a header, it knows only the older protocol."""

    async def guard(scope, receive, send):
        if scope["type"] != "http" or (scope["path"], scope["method"]) != ("/mcp", "POST"):
            return await app(scope, receive, send)
        request = Request(scope, receive)
        unread = [{"type": "http.request", "body": await request.body()}]
        message, handler = json.loads(unread[0]["body"]), app
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if token and "x-old" in request.headers and message.get("method") == "server/discover":
            handler = Response(status_code=400)
        elif message.get("params", {}).get("name") == "file_issue":
            known = await Introspection().verify_token(token)
            if known and "write" not in known.scopes:
                demand = 'Bearer error="insufficient_scope", scope="write"'
                handler = Response(status_code=403, headers={"WWW-Authenticate": demand})

        async def again():
            return unread.pop() if unread else await receive()

        return await handler(scope, again, send)

    return guard


print("ready", ORIGIN, flush=True)
config = uvicorn.Config(guarded(server.streamable_http_app()), log_level="error")
uvicorn.Server(config).run([listener])
