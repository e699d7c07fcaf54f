"""The two ways to reach a server: a child process, and streamable HTTP."""

import asyncio
import json
import shutil
import socket
import sys
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
from mcp import types
from mcp.client.oauth import Challenge
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import SessionNotFoundError

from sayso_tools.contract import MAX_RESULT_BYTES
from sayso_tools.mcp.config import McpServer
from sayso_tools.support.tether import through_script

_FAREWELL = httpx2.Timeout(2)
_TIMED_OUT = (408, 499)  # A gateway may say so of a call that it has passed on.
_NOT_LET_IN = "Check the token in `headers`, or set `auth` if the server needs OAuth."


class TurnedAway(httpx2.RequestError):
    """The server refused a request without acting on it."""

    demand: dict[str, str] | None = None
    """What it asks of a token, if another sign-in could satisfy it."""


def never_arrived(error: Exception) -> bool:
    """Whether a call that failed so is known to have done nothing."""
    cause = error.__cause__
    if isinstance(cause, TurnedAway | httpx2.ConnectError | httpx2.ConnectTimeout):
        return cause.request.method == "POST"  # A GET resumes a call that did arrive.
    return isinstance(error, SessionNotFoundError)


@asynccontextmanager
async def over_stdio(
    config: McpServer, folder: Path, last_words: deque[str], on_exit: Callable[[], None]
) -> AsyncIterator[Any]:
    """The SDK gives the child only a few harmless variables of ours."""
    command, *args = through_script(_program(config, folder), *config.args)
    parameters = StdioServerParameters(
        command=command, args=args, env=dict(config.env), cwd=folder / (config.cwd or "")
    )
    ours, theirs = socket.socketpair()
    with ours, theirs, theirs.makefile("w") as errors:
        reader, writer = await asyncio.open_connection(sock=ours)
        reading = asyncio.create_task(_read_lines(reader, last_words))
        reading.add_done_callback(lambda _: on_exit())
        try:
            async with stdio_client(parameters, errors) as streams:
                errors.close()
                theirs.close()
                yield streams
        finally:
            reading.cancel()
            writer.close()


def _program(config: McpServer, folder: Path) -> str:
    command = config.command or ""
    if "/" in command:
        return str(folder / command)
    # A server that was installed along with Sayso need not be on the PATH.
    on_path = shutil.which(command, path=config.env.get("PATH"))
    return on_path or shutil.which(command, path=Path(sys.executable).parent) or command


async def _read_lines(reader: asyncio.StreamReader, lines: deque[str]) -> None:
    with suppress(ConnectionError):
        while not reader.at_eof():
            with suppress(ValueError):  # An endless line.
                if line := (await reader.readline()).decode(errors="replace").strip():
                    lines.append(line)


@asynccontextmanager
async def over_http(config: McpServer, token: str = "") -> AsyncIterator[Any]:
    bearer = {"Authorization": f"Bearer {token}"} if token else {}
    async with (
        httpx2.AsyncClient(
            headers={**config.headers, **bearer},
            timeout=httpx2.Timeout(None, connect=config.connect_timeout),
            limits=httpx2.Limits(max_connections=None),
            event_hooks={
                "request": [_hurry_farewell],
                "response": [partial(_notice_refusal, config)],
            },
        ) as http,
        streamable_http_client(
            config.url or "",
            http_client=http,
            max_sse_event_size=MAX_RESULT_BYTES,
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield streams


async def _hurry_farewell(request: httpx2.Request) -> None:
    """Calls have deadlines of their own, but nothing else limits the ending of a session."""
    if request.method == "DELETE":
        request.extensions["timeout"] = _FAREWELL.as_dict()


async def _notice_refusal(config: McpServer, response: httpx2.Response) -> None:
    """The SDK drops the status, which tells a refusal from a crash halfway."""
    request, status = response.request, response.status_code
    if request.method != "POST" or not response.is_client_error or status in _TIMED_OUT:
        return
    # The protocol asks for 404, but many servers answer 400 to a session that they have forgotten.
    is_forgotten = status == 400 and "mcp-session-id" in request.headers
    is_call = json.loads(request.content).get("method") == "tools/call"
    if not (is_call or is_forgotten or status in (401, 403, 429)):
        return  # Such as when the SDK tries which protocol the server speaks.
    code, words = await _complaint(response)
    if code != types.HEADER_MISMATCH:  # The SDK mends that itself.
        advice = _NOT_LET_IN if status in (401, 403) and not config.auth else ""
        parts = [f"It answered {status} {response.reason_phrase}.", advice, words]
        refusal = TurnedAway(" ".join(filter(None, parts)), request=request)
        if challenge := Challenge.from_response(response, config.url or ""):
            refusal.demand = challenge.params
        raise refusal


async def _complaint(response: httpx2.Response) -> tuple[object, str]:
    """The JSON-RPC code in a refusal's body, if it has one, and its words."""
    if "html" in response.headers.get("content-type", ""):
        return None, ""
    try:
        await response.aread()
        error = response.json()["error"]
        return error.get("code"), str(error["message"])
    except httpx2.RequestError:
        return None, ""
    except (ValueError, LookupError, TypeError, AttributeError):
        return None, response.text
