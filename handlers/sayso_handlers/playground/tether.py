"""Python in a child process that cannot outlive this one."""

import asyncio
import os
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, STDOUT, Process
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress

from sayso_tools.support.tether import tethered

_GRACE = 3


@asynccontextmanager
async def tethered_python(*arguments: str, environ: Mapping[str, str]) -> AsyncIterator[Process]:
    """Run Python, with all its output in one pipe. What it starts ends with it."""
    child = await asyncio.create_subprocess_exec(
        sys.executable,
        "-P",  # As with a console script, files in the current folder shadow no library.
        "-u",
        *arguments,
        env=environ,
        stdin=DEVNULL,
        stdout=PIPE,
        stderr=STDOUT,
        process_group=0,
    )
    try:
        with tethered(child.pid):
            try:
                yield child
            finally:
                with suppress(ProcessLookupError, TimeoutError):
                    child.terminate()
                    async with asyncio.timeout(_GRACE):
                        await child.wait()
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        await child.communicate()
