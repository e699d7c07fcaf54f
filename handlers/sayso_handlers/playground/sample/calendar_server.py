"""A hosted MCP server in miniature, which is its own authorization server. It has no passwords."""

import socket
import sys
import time
from collections import defaultdict
from secrets import token_urlsafe
from typing import Any

import uvicorn
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthClientInformationFull as Client
from mcp.shared.auth import OAuthToken
from mcp.types import ToolAnnotations
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

PORT = int(sys.argv[1])
URL = f"http://127.0.0.1:{PORT}"
EVENTS = defaultdict(
    list,
    ana=["Tuesday: Dentist", "Thursday: Interview at Coffee & Co"],
    ben=["Monday: Stocktaking", "Wednesday: School play"],
)
ACCOUNTS = ["ana", "ben", "cy", "ada"]
PAGE = (
    '<!doctype html><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<title>Calendar</title><body style="font: 1.1rem system-ui; margin: 3rem 1.25rem">'
    "<h1>Calendar</h1><p>This is the sample's own service. Let Sayso use your calendar?"
    '<form method="post">'
    + "".join(f'<p><button name="as" value="{a}">Allow as {a.title()}</button>' for a in ACCOUNTS)
    + "<p><button>Cancel</button></form>"
).replace("<button", '<button style="font: inherit; padding: .5rem 1rem"')

clients: dict[str, Client] = {}
asked: dict[str, tuple[str, AuthorizationParams]] = {}
codes: dict[str, AuthorizationCode] = {}
tokens: dict[str, AccessToken] = {}


class Accounts:
    """The SDK speaks OAuth, and this remembers. A token lasts until it is revoked."""

    async def register_client(self, client: Client) -> None:
        clients[client.client_id] = client

    async def get_client(self, client_id: str) -> Client | None:
        return clients.get(client_id)

    async def authorize(self, client: Client, params: AuthorizationParams) -> str:
        asked[key := token_urlsafe()] = client.client_id, params
        return f"{URL}/allow/{key}"

    async def load_authorization_code(self, _: Client, code: str) -> AuthorizationCode | None:
        return codes.pop(code, None)

    async def exchange_authorization_code(self, _: Client, code: AuthorizationCode) -> OAuthToken:
        token = token_urlsafe()
        tokens[token] = AccessToken(token=token, **code.model_dump(exclude={"expires_at"}))
        return OAuthToken(access_token=token)

    async def load_access_token(self, token: str) -> AccessToken | None:
        return tokens.get(token)

    async def load_refresh_token(self, _: Client, token: str) -> None:
        return None

    async def revoke_token(self, token: AccessToken) -> None:
        del tokens[token.token]


accounts: Any = Accounts()  # It has only the methods that this server needs.
settings = {
    "issuer_url": URL,
    "resource_server_url": f"{URL}/mcp",
    "validate_token_resource": True,
    "client_registration_options": {"enabled": True},
    "revocation_options": {"enabled": True},
}
server = MCPServer(
    "calendar",
    log_level="ERROR",
    auth_server_provider=accounts,
    auth=AuthSettings.model_validate(settings),
)


async def allow(request: Request) -> Response:
    if request.path_params["key"] not in asked:
        return Response("Press Connect in the playground again.", 404, media_type="text/plain")
    if request.method != "POST":
        return HTMLResponse(PAGE)
    client_id, params = asked.pop(request.path_params["key"])
    answer = {"error": "access_denied"}
    if (account := (await request.form()).get("as")) in ACCOUNTS:
        answer = {"code": token_urlsafe()}
        granted = {"client_id": client_id, "subject": account, "expires_at": time.time() + 600}
        fields = params.model_dump() | granted | answer | {"scopes": []}
        codes[answer["code"]] = AuthorizationCode.model_validate(fields)
    back = construct_redirect_uri(str(params.redirect_uri), state=params.state, **answer)
    return RedirectResponse(back, 303)


def own_events() -> list[str]:
    token = get_access_token()
    assert token and token.subject
    return EVENTS[token.subject]


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def list_events() -> str:
    """List this week's events."""
    return "\n".join(own_events()) or "Nothing this week."


@server.tool(annotations=ToolAnnotations(destructive_hint=False))
def add_event(title: str, day: str) -> str:
    """Add an event to the calendar."""
    own_events().append(f"{day}: {title}")
    return f"{title} is in the calendar for {day}."


if __name__ == "__main__":
    server.custom_route("/allow/{key}", ["GET", "POST"])(allow)
    listener = socket.create_server(("127.0.0.1", PORT))
    print("ready", flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
