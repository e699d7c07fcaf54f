"""Sign-in for a recording. A real server's tokens would have run out when it is next opened."""

import asyncio
from contextlib import AsyncExitStack

from aiohttp import web
from aiohttp.test_utils import TestServer as LocalServer
from yarl import URL

from sayso_handlers.slack.client.manifest import SIGN_IN_PATH, SIGN_IN_SCOPE
from tests.support.accounts import KEY, Accounts


class LastingAccounts(Accounts):
    """Its issuer asks no questions, and gives a token that never ends and names its owner."""

    async def __aenter__(self):
        slack, self._stack = self.team.slack, AsyncExitStack()
        self.requests, self._account = 0, None
        balancer = await asyncio.start_server(self._pass_on, "127.0.0.1", 0)
        self._stack.callback(balancer.close)
        self.url = f"http://127.0.0.1:{balancer.sockets[0].getsockname()[1]}"
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._answer)
        self.issuer = str((await self._stack.enter_async_context(LocalServer(app))).make_url(""))
        slack.user_scopes, slack.redirect_urls = {SIGN_IN_SCOPE}, [self.url + SIGN_IN_PATH]
        self.team.variables |= {
            "SAYSO_SECRET_KEY": KEY,
            "SLACK_CLIENT_ID": slack.client_id,
            "SLACK_CLIENT_SECRET": slack.client_secret,
            "PUBLIC_URL": self.url,
            "ISSUER_URL": self.issuer,
        }
        return self

    async def sign_in(self, user, link):
        """The link may be from a recording, when Sayso had another address."""
        browser = self.browser(user)
        self._account = browser.account
        ours = await browser.past_slack(self.url + URL(link).raw_path_qs)
        assert "is connected" in (page := await browser.open(ours.link)).text, page.text

    async def _answer(self, request):
        self.requests += 1
        match request.path:
            case "/.well-known/oauth-authorization-server":
                return web.json_response(
                    {
                        "issuer": self.issuer,
                        "authorization_endpoint": f"{self.issuer}/authorize",
                        "token_endpoint": f"{self.issuer}/token",
                        "response_types_supported": ["code"],
                        "code_challenge_methods_supported": ["S256"],
                    }
                )
            case "/authorize":
                answer = {"code": self._account, "state": request.query["state"]}
                raise web.HTTPFound(URL(request.query["redirect_uri"]).with_query(answer))
            case "/token":
                token = f"made-up-token-of-{(await request.post())['code']}"
                return web.json_response({"access_token": token, "token_type": "Bearer"})
        raise web.HTTPUnauthorized if request.method == "POST" else web.HTTPNotFound
