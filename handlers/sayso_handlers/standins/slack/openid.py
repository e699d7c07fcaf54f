"""Sign in with Slack: the page at which a person says who they are, and the code's exchange.

Slack takes only https redirect URLs. This also takes loopback ones, having no certificate to trust.
"""

import base64
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape

from aiohttp import web
from yarl import URL

from sayso_handlers.standins.values import Json

from .settings import AppSettings
from .wire import Refusal, Violation
from .workspace import SlackWorkspace

TOKEN_METHOD = "openid.connect.token"

_SCOPES = {"openid", "email", "profile"}
_CODE_LIFETIME, _TOKEN_LIFETIME = 600, 300


@dataclass(frozen=True)
class _Code:
    user: str
    redirect_uri: str
    nonce: str
    issued_at: float = field(default_factory=time.time)


@dataclass
class OpenId:
    settings: AppSettings
    workspace: SlackWorkspace
    violations: list[Violation]
    _codes: dict[str, _Code] = field(default_factory=dict)

    async def authorize(self, request: web.Request) -> web.Response:
        """There are no passwords here, so the page lets its visitor be anyone."""
        query = request.query
        if error := self._flaw_in(query):
            self.violations.append(Violation("openid/connect/authorize", error, ""))
            return _page(f"<p>Something went wrong when authorizing this app: {error}</p>", 400)
        people = {
            id: user["real_name"]
            for id, user in self.workspace.users.items()
            if not (user.get("is_bot") or user.get("deleted") or id == "USLACKBOT")
        }
        if request.method != "POST":
            choices = "".join(
                f'<p><button name="user" value="{escape(id)}">Continue as {escape(name)}</button>'
                for id, name in people.items()
            )
            return _page(f'<form method="post">{choices}<p><button>Cancel</button></form>')
        answer = {"error": "access_denied"}
        if (user := str((await request.post()).get("user"))) in people:
            answer = {"code": secrets.token_hex(24)}
            self._codes[answer["code"]] = _Code(user, query["redirect_uri"], query.get("nonce", ""))
        answer |= {"state": query["state"]} if "state" in query else {}
        raise web.HTTPFound(URL(query["redirect_uri"]).update_query(answer))

    def _flaw_in(self, query: Mapping[str, str]) -> str | None:
        scopes = set(query.get("scope", "").replace(",", " ").split())
        if query.get("client_id") != self.settings.client_id:
            return "invalid_client_id"
        if not self._is_registered(URL(query.get("redirect_uri", ""))):
            return "bad_redirect_uri"
        if query.get("response_type") != "code":
            return "unsupported_response_type"
        if "openid" not in scopes or not scopes <= _SCOPES & self.settings.user_scopes:
            return "invalid_scope"
        return None

    def _is_registered(self, url: URL) -> bool:
        """It must be one of the app's redirect URLs, or lie below one."""
        return (url.scheme == "https" or url.host == "127.0.0.1") and any(
            (url.scheme, url.host, url.port) == (known.scheme, known.host, known.port)
            and f"{url.path}/".startswith(f"{known.path.rstrip('/')}/")
            and not url.fragment
            for known in map(URL, self.settings.redirect_urls)
        )

    async def token(self, request: web.Request) -> web.Response:
        args = {name: str(value) for name, value in (await request.post()).items()}
        with suppress(ValueError):
            kind, encoded = request.headers.get("Authorization", "").split()
            if kind == "Basic":
                pair = base64.b64decode(encoded).decode().split(":")
                args["client_id"], args["client_secret"] = pair
        try:
            return web.json_response({"ok": True, **self._exchange(args, request.host)})
        except Refusal as refusal:
            return web.json_response({"ok": False, "error": refusal.code})

    def _exchange(self, args: Mapping[str, str], host: str) -> Json:
        import jwt  # Few have a use for it.

        if args.get("client_id") != self.settings.client_id:
            raise Refusal("invalid_client_id")
        if args.get("client_secret") != self.settings.client_secret:
            raise Refusal("bad_client_secret")
        if args.get("grant_type", "authorization_code") != "authorization_code":
            raise Refusal("invalid_grant_type")
        code, now = self._codes.pop(args.get("code", ""), None), int(time.time())
        if code is None or now > code.issued_at + _CODE_LIFETIME:
            raise Refusal("invalid_code")
        if args.get("redirect_uri") != code.redirect_uri:
            raise Refusal("bad_redirect_uri")
        claims = {
            "iss": f"http://{host}",
            "sub": code.user,
            "aud": self.settings.client_id,
            "exp": now + _TOKEN_LIFETIME,
            "iat": now,
            "auth_time": int(code.issued_at),
            "nonce": code.nonce,
            "https://slack.com/team_id": self.workspace.users[code.user]["team_id"],
            "https://slack.com/user_id": code.user,
        }
        return {
            "access_token": f"xoxp-made-up-{secrets.token_hex(8)}",
            "token_type": "Bearer",
            "id_token": jwt.encode(claims, secrets.token_bytes(32)),  # Its key is not published.
        }


def _page(body: str, status: int = 200) -> web.Response:
    html = (
        '<!doctype html><meta name="viewport" content="width=device-width, initial-scale=1">'
        '<title>Sign in with Slack</title><body style="font-family: system-ui; margin: 3rem">'
        f"<h1>Sign in with Slack</h1><p>This is a stand-in for Slack.</p>{body}"
    )
    return web.Response(status=status, text=html, content_type="text/html")
