"""A team whose people can sign in to a tracker, with a real authorization server behind it."""

import asyncio
import html
import os
import re
import shutil
import sys
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import pytest
from yarl import URL

from sayso_handlers.slack.client.manifest import SIGN_IN_PATH, build_manifest
from tests.support.team import done

HERE = Path(__file__).parent
KEY = "made-up-secret-key-of-32-letters"
CLIENT_SECRET = "made-up-registered-secret"


def oidc_provider():
    library = HERE.parents[1] / ".node/node_modules/oidc-provider/lib/index.js"
    if not (library.exists() and shutil.which("node")):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("The authorization server needs Node. `make test-slow` installs it.")
    return library


@asynccontextmanager
async def _serving(*command):
    """Yields the address that the program says it is ready at."""
    process = await asyncio.create_subprocess_exec(*command, env={}, stdout=asyncio.subprocess.PIPE)
    try:
        while not (line := (await process.stdout.readline()).decode()).startswith("ready"):
            assert line, f"{command} has ended"
        yield line.split()[1]
    finally:
        process.kill()
        await process.wait()


async def _pipe(reader, writer):
    with suppress(ConnectionError):
        while data := await reader.read(65536):
            writer.write(data)
    writer.close()


def links_in(blocks):
    """The addresses behind a message's or a view's buttons."""
    controls = (c for b in blocks for c in [*b.get("elements", []), b.get("accessory", {})])
    return [
        control["url"]
        for control in controls
        if control.get("type") == "button" and "url" in control
    ]


@dataclass
class Page:
    url: str
    status: int
    html: str
    headers: dict

    @property
    def text(self):
        return html.unescape(self.html)

    @property
    def link(self):
        return html.unescape(re.search(r'<a href="([^"]+)"', self.html)[1])


class Browser:
    """It keeps cookies, and follows redirects up to any that holds `stop_at`."""

    def __init__(self, session, user):
        self._session, self.user, self.account = session, user, user[2:].lower()

    async def open(self, url, form=None, *, stop_at="\0"):
        while stop_at not in url:
            method = "GET" if form is None else "POST"
            async with self._session.request(
                method, URL(url, encoded=True), data=form, allow_redirects=False
            ) as response:
                if "Location" not in response.headers:
                    return Page(url, response.status, await response.text(), response.headers)
                url, form = str(response.url.join(URL(response.headers["Location"]))), None
        return Page(url, 0, "", {})

    async def past_slack(self, url, **options):
        page = await self.open(url)
        if "/openid/connect/authorize" not in page.url:
            return page
        return await self.open(page.url, {"user": self.user}, **options)

    async def allow(self, authorization_url, **options):
        login = await self.open(authorization_url)
        assert "/interaction/" in login.url, login.text
        return await self.open(login.url, {"account": self.account}, **options)

    async def connect(self, url):
        page = await self.allow((await self.past_slack(url)).link)
        assert "is connected" in page.text, page.text
        return page


class Accounts:
    """Sayso's public address leads to the process that was started last, or else to `replica`."""

    def __init__(self, team):
        self.team, self.replica = team, None

    async def __aenter__(self):
        team, library, stack = self.team, oidc_provider(), AsyncExitStack()
        self._stack = stack
        balancer = await asyncio.start_server(self._pass_on, "127.0.0.1", 0)
        stack.callback(balancer.close)
        self.url = f"http://127.0.0.1:{balancer.sockets[0].getsockname()[1]}"
        self.issuer = await stack.enter_async_context(
            _serving(shutil.which("node"), HERE / "oauth_server.mjs", library, self.url)
        )
        self.tracker = await stack.enter_async_context(
            _serving(sys.executable, "-P", HERE / "mcp_protected_server.py", self.issuer)
        )
        team.slack.install(build_manifest(sign_in=self.url + SIGN_IN_PATH))
        team.variables |= {
            "SAYSO_SECRET_KEY": KEY,
            "SLACK_CLIENT_ID": team.slack.client_id,
            "SLACK_CLIENT_SECRET": team.slack.client_secret,
            "DESK_URL": f"{self.tracker}/api",
        }
        return self

    async def __aexit__(self, *_):
        await self._stack.aclose()

    async def _pass_on(self, reader, writer):
        port = URL(self.replica or self.team.url).port
        answers, requests = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(_pipe(reader, requests), _pipe(answers, writer))

    def mcp(self, auth="person", *lines):
        keys = [f'url = "{self.tracker}/mcp"', f'auth = "{auth}"', "trust_annotations = true"]
        return "\n".join(["[mcp.tracker]", *keys, *lines, ""])

    def registered(self):
        return (
            f'issuer = "{self.issuer}"\nclient_id = "registered"\n'
            f'client_secret = "{CLIENT_SECRET}"\nscopes = ["read", "offline_access"]\n'
        )

    def desk(self, auth="person"):
        """It comes with the tools of account_tools.py."""
        shutil.copy(HERE / "account_tools.py", self.team.folder / "ops_tools.py")
        return (
            f'[connections.desk]\nurl = "{self.tracker}/api"\nauth = "{auth}"\n{self.registered()}'
        )

    def configure(self, config, defaults="share_personal_results = true"):
        tools = f'[defaults]\ntools = {{ "*" = "allow" }}\n{defaults}\n'
        self.team.configure(f'public_url = "{self.url}"\n{config}', defaults=tools)
        self.team.model.respond = lambda request: done()

    async def start(self, config, **options):
        self.configure(config, **options)
        await self.team.start()

    def browser(self, user):
        session = aiohttp.ClientSession(
            cookie_jar=aiohttp.CookieJar(unsafe=True),
            connector=aiohttp.TCPConnector(force_close=True),
        )
        self._stack.push_async_callback(session.close)
        return Browser(session, user)

    async def offer(self, user):
        """The address behind the Connect button that is open in their DM."""
        slack = self.team.slack

        def find():
            posts = slack.channels[slack.dm(user)].messages.values()
            return [url for post in posts for url in links_in(post.get("blocks", []))]

        return (await slack.until(find))[-1]

    async def connect(self, user, name):
        """Unasked, as from App Home."""
        await self.browser(user).connect(f"{self.url}/connect/{name}")

    async def control(self, what):
        """See `controls` in oauth_server.mjs."""
        async with self.team.http.get(f"{self.issuer}/test/{what}") as response:
            return await response.json(content_type=None)

    async def filed(self):
        async with self.team.http.get(f"{self.tracker}/filed") as response:
            return await response.json()
