"""What the page's server refuses. These need no browser."""

import aiohttp
import pytest
from yarl import URL

from sayso.settings import ConfigError
from sayso_handlers.playground.web import serve_page
from tests.browser.workshop import CHANNEL

pytestmark = [pytest.mark.asyncio(loop_scope="session"), pytest.mark.slow]

HELLO = {"user": "U0ANA", "channel": CHANNEL, "text": "hello"}
OTHER_ORIGINS = ["http://elsewhere.example", "http://127.0.0.1:1", "null", None]


def origin(name):
    return {"Origin": name} if name else {}


async def status(url, method, path, **options):
    async with aiohttp.request(method, url + path, **options) as response:
        return response.status


async def test_only_a_loopback_name_is_answered(playground):
    port = URL(playground).port
    assert await status(playground, "GET", "", headers={"Host": f"localhost:{port}"}) == 200
    for host in (f"elsewhere.example:{port}", f"localhost.elsewhere.example:{port}"):
        for path in ("", "static/js/main.js", "live"):
            headers = {"Host": host, "Origin": f"http://{host}"}
            assert await status(playground, "GET", path, headers=headers) == 403


async def test_only_the_page_itself_may_act(shop):
    for name in OTHER_ORIGINS:
        assert await status(shop.url, "POST", "do/say", json=HELLO, headers=origin(name)) == 403
    assert not shop.slack.messages(CHANNEL)

    own = origin(shop.url.rstrip("/"))
    assert await status(shop.url, "POST", "do/say", json=HELLO, headers=own) == 200
    assert len(shop.slack.messages(CHANNEL)) == 1


async def test_only_the_page_itself_may_watch(playground):
    async with aiohttp.ClientSession() as session:
        for name in OTHER_ORIGINS:
            with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                await session.ws_connect(f"{playground}live", headers=origin(name))
        async with session.ws_connect(f"{playground}live", origin=playground.rstrip("/")) as socket:
            await socket.send_json({"user": "nobody", "channel": "nowhere", "thread": "never"})
            assert (await socket.receive_json())["messages"] == []
            await socket.send_str("not JSON")
            async for _ in socket:
                pass
            assert socket.close_code == aiohttp.WSCloseCode.UNSUPPORTED_DATA


async def test_the_page_may_run_only_its_own_scripts(playground):
    async with aiohttp.request("GET", playground) as response:
        policy = response.headers["Content-Security-Policy"].split("; ")
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy)


async def test_bad_input_is_refused_and_changes_nothing(shop):
    own = origin(shop.url.rstrip("/"))
    for mistake in ({"user": "U0NOBODY"}, {"channel": "C0NONE"}, {"thread": "1.0"}, {"text": 1}):
        assert await status(shop.url, "POST", "do/say", json=HELLO | mistake, headers=own) == 400
    assert await status(shop.url, "POST", "do/nothing", json=HELLO, headers=own) == 404
    assert await status(shop.url, "GET", "files/F0NONE") == 404
    assert not shop.slack.messages(CHANNEL)


async def test_a_port_in_use_gets_advice(shop):
    with pytest.raises(ConfigError, match=r"is in use.*--port"):
        async with serve_page(shop, URL(shop.url).port):
            pass
