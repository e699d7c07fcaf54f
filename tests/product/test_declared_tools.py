"""Declared tools and fetch_url, from a request in Slack to a server on loopback."""

import os
from contextlib import suppress

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import text_of
from tests.support.process import eventually
from tests.support.team import done

TOKEN = "made-up-{service}-token"
CONFIG = """
[tools.http.roll_back]
description = "Roll a service back."
risk = "write"
method = "POST"
url = "http://127.0.0.1:PORT/{service}/rollback"
headers = { Authorization = "Bearer ${OPS_TOKEN}" }
parameters.service = {}

[tools.command.list_folder]
description = "List the config's folder."
risk = "read"
command = ["ls"]

[tools.command.cling]
description = "Ignore TERM, and hold a pipe open in two processes."
risk = "read"
command = ["sh", "-c", "trap '' TERM; seq 200000; exec 3>alive; sleep 60 & printf x >&3; wait"]

[tools.fetch]
hosts = ["localhost"]
allow_networks = ["127.0.0.1"]
"""


@pytest.fixture
async def api(office):
    async def handle(request):
        server.seen.append(request.path)
        status = 502 if "broken" in request.path else 200
        return web.Response(status=status, text=f"Hello {request.headers.get('Authorization')}")

    async with RawTestServer(handle, host="127.0.0.1") as server:
        server.seen = []
        office.variables["OPS_TOKEN"] = TOKEN
        office.configure(CONFIG.replace("PORT", str(server.port)))
        await office.start()
        yield server


@pytest.mark.quick
async def test_a_write_shows_its_request_waits_and_is_unknown_after_a_server_error(office, api):
    writes = [call("roll_back", service=name) for name in ("web", "broken")]
    office.model.script(call("list_folder"), *writes, done())
    thread = await office.ask()
    card = await thread.card()
    assert f"POST http://127.0.0.1:{api.port}/web/rollback" in text_of(card)
    assert "Bearer ${OPS_TOKEN}" in text_of(card)
    assert api.seen == []
    await thread.click(card, "Approve")
    await thread.settled(card)
    await thread.click(await thread.card(), "Approve")
    await thread.says("All done.")

    listing, first, second = (request.results[0].text for request in office.model.requests[1:])
    assert "sayso.toml" in listing
    assert "Hello Bearer [redacted]" in first
    assert "HTTP 502" in second and "unknown" in second.lower()
    assert api.seen == ["/web/rollback", "/broken/rollback"]
    assert TOKEN not in f"{office.log}{office.model.requests}{thread.posts}"


@pytest.mark.quick
async def test_fetch_url_asks_unless_the_host_is_listed(office, api):
    urls = [f"http://localhost:{api.port}/listed", f"http://127.0.0.1:{api.port}/other"]
    office.model.script(*(call("fetch_url", url=url) for url in urls), done())
    thread = await office.ask()
    card = await thread.card()
    assert urls[1] in text_of(card)
    assert api.seen == ["/listed"]
    await thread.click(card, "Approve")
    await thread.says("All done.")
    assert api.seen == ["/listed", "/other"]


async def test_a_command_and_its_children_end_when_the_bot_is_killed(office, api):
    """It first prints more than a pipe holds, so the bot is surely done with starting it."""
    os.mkfifo(office.folder / "alive")
    pipe = os.open(office.folder / "alive", os.O_RDONLY | os.O_NONBLOCK)

    def read():
        with suppress(BlockingIOError):
            return os.read(pipe, 1)

    office.model.script(call("cling"))
    await office.ask()
    await eventually(lambda: read() == b"x")
    await office.bot.kill()
    await eventually(lambda: read() == b"", timeout=10)
    os.close(pipe)
