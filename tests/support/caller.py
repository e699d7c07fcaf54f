"""A machine that runs `sayso ask` or the hook, and the people who answer it."""

import asyncio
import json
import os
import re
import signal
from asyncio.subprocess import PIPE
from contextlib import suppress
from typing import NamedTuple

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as LocalServer
from yarl import URL

from sayso_handlers.standins.slack import buttons
from tests.support.process import SAYSO, eventually
from tests.support.team import ANA, BEN, OPS, Thread

TOKEN = "made-up-token-of-the-pipeline"
CONFIG = f"""
[clients.ci]
token = "{TOKEN}"
channel = "{OPS}"

[channels.{OPS}]
tools = {{ ci__deploy = "ask", ci__lint = "allow", ci__drop = "off", ci__Bash = "allow" }}
approvers = ["{ANA}", "{BEN}"]

[[channels.{OPS}.rules]]
name = "production"
tool = "ci__deploy"
when = 'args.service == "production"'
quorum = 2

[[channels.{OPS}.rules]]
name = "push"
tool = "ci__Bash"
when = 'args.command.contains("git push")'
mode = "ask"
approvers = ["@leads"]
"""
API = {"service": "api"}
DEPLOY = ("ask", "deploy", "--args", json.dumps(API))
CANNOT_PRINT = pytest.mark.parametrize("redirect", [">&-", "1</dev/null"], ids=["closed", "broken"])


class Ended(NamedTuple):
    status: int
    out: str
    err: str


async def ended(process):
    async with asyncio.timeout(60):
        out, err = await process.communicate()
    assert TOKEN.encode() not in out + err
    return Ended(process.returncode, out.decode(), err.decode())


class Caller:
    """Another machine, which has two variables and no config file."""

    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack
        self.variables = {"PATH": f"{SAYSO.parent}:{os.environ['PATH']}", "SAYSO_TOKEN": TOKEN}

    async def start(self, *arguments, program=SAYSO, stdin=b"", **variables):
        """With `stdin=None`, the input never ends."""
        pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "start_new_session": True}
        process = await asyncio.create_subprocess_exec(
            program, *arguments, env=self.variables | variables, cwd=self.folder, **pipes
        )
        self._stack.push_async_callback(self._end, process)
        if stdin is not None:
            process.stdin.write(stdin)
            process.stdin.close()
        return process

    async def run(self, *arguments, **options):
        return await ended(await self.start(*arguments, **options))

    async def serve(self, handler):
        """Make this handler the caller's Sayso."""
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", handler)
        server = await self._stack.enter_async_context(LocalServer(app))
        self.variables["SAYSO_URL"] = str(server.make_url(""))

    async def _end(self, process):
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()


def cards(team):
    messages = team.slack.channels[OPS].messages.values()
    return [message for message in messages if "Approve" in buttons(message)]


async def raised(team):
    [card] = await team.slack.until(lambda: cards(team))
    thread = Thread(team, OPS, card.get("thread_ts") or card["ts"])
    return thread, thread.now(card)


async def approve(team, user=ANA):
    thread, card = await raised(team)
    await thread.click(card, "Approve", user=user)
    return thread


async def deny(team, reason, user=ANA):
    thread, card = await raised(team)
    await thread.click(card, "Deny with a reason", user=user)
    await team.slack.until(lambda: team.slack.modal(user))
    assert await team.slack.submit(user, {"reason": reason}) == {}


async def api(team, method, path):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    async with team.http.request(method, f"{team.url}/v1/{path}", headers=headers) as response:
        assert response.status == 200
        return await response.json()


def path_in(progress):
    return "approvals/" + re.search(r"on request (\S+)\.", progress)[1]


async def start_again(team):
    """At the same address."""
    bot = team.bot = team.spawn("run", "--port", str(URL(team.url).port))
    await eventually(lambda: "listening" in bot.output)
    await eventually(team.is_ready)


async def relay(team, request):
    headers = {name: value for name, value in request.headers.items() if name != "Host"}
    async with team.http.request(
        request.method, team.url + request.path_qs, data=await request.read(), headers=headers
    ) as response:
        return web.json_response(await response.json(), status=response.status)
