"""MCP servers for tests, and the config that names them."""

import asyncio
import json
import os
import shutil
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from sayso_tools.contract import ToolContext

ODD = Path(__file__).with_name("mcp_odd_server.py")
SDK = Path(__file__).with_name("mcp_sdk_server.py")


def stdio(name, script, *lines):
    command = [f"command = {json.dumps(sys.executable)}", f'args = ["-P", "{script}"]']
    return "\n".join([f"[mcp.{name}]", *command, *lines, ""])


def http(name, port, token="made-up-token", *, old=False):
    headers = f'Authorization = "Bearer {token}"' + (', X-Old = "yes"' if old else "")
    return f'[mcp.{name}]\nurl = "http://127.0.0.1:{port}/mcp"\nheaders = {{ {headers} }}\n'


@asynccontextmanager
async def http_server(port=0):
    """Yields its port. It ends as in a crash."""
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", SDK, str(port), env={}, stdout=asyncio.subprocess.PIPE
    )
    try:
        yield int(await process.stdout.readline())
    finally:
        process.kill()
        await process.wait()


async def run(tool, arguments=None, person=None):
    context = ToolContext(requester="U0ANA", channel="C0OPS", idempotency_key="k", _host=person)
    return (await tool.run(tool.validate(arguments or {}), context)).text


def filesystem_server():
    program = Path(__file__).parents[2] / ".node/node_modules/.bin/mcp-server-filesystem"
    if not (program.exists() and shutil.which("node")):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("The reference filesystem server needs Node. `make test-slow` installs it.")
    return program
