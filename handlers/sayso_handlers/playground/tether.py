"""Child processes that cannot outlive this one."""

import asyncio
import sys
from asyncio.subprocess import DEVNULL, PIPE, STDOUT, Process
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress

_GRACE = 3
# Its input closes when this process ends, however that happens. It then kills its process group.
_GUARD = "read _; kill -s KILL 0"


@asynccontextmanager
async def tethered_python(*arguments: str, environ: Mapping[str, str]) -> AsyncIterator[Process]:
    """Run Python, with all its output in one pipe. What it starts ends with it."""
    guard = await asyncio.create_subprocess_shell(_GUARD, stdin=PIPE, process_group=0)
    try:
        child = await asyncio.create_subprocess_exec(
            sys.executable,
            "-P",  # As with a console script, files in the current folder shadow no library.
            "-u",
            *arguments,
            env=environ,
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=STDOUT,
            process_group=guard.pid,
        )
    except BaseException:
        await guard.communicate(b"\n")
        raise
    try:
        yield child
    finally:
        try:
            with suppress(ProcessLookupError, TimeoutError):
                child.terminate()
                await asyncio.wait_for(child.wait(), _GRACE)
        finally:
            await guard.communicate(b"\n")
            await child.communicate()
