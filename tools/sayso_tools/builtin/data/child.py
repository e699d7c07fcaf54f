"""Run a function in a process that holds no secrets, and that can be killed."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from sayso_tools.builtin.data import wire
from sayso_tools.builtin.data.stored import Clean
from sayso_tools.contract import ToolError

SECONDS = 120
MEMORY = 3_000_000_000
TOO_BIG = f"The data is damaged, or needs more than the limit of {MEMORY // 10**9} GB of memory."

# Each thread serves one child, so this is also how many children there are at once.
_threads = ThreadPoolExecutor(3, thread_name_prefix="sayso-data")


async def run(job: str, *args: object, clean: Clean | None = None, seconds: int = SECONDS) -> Any:
    """Call "module:function" of this package. It gets a `clean` that runs here, by the secrets."""
    abandoned: Future[None] = Future()
    work = _threads.submit(_serve, [job, args, clean is not None, seconds], clean, abandoned)
    try:
        return await asyncio.wrap_future(work)
    finally:
        abandoned.set_result(None)


def _serve(request: list[Any], clean: Clean | None, abandoned: Future[None]) -> Any:
    with tempfile.TemporaryDirectory(prefix="sayso-") as folder:
        process = _start(folder)
        abandoned.add_done_callback(lambda _: process.kill())
        assert process.stdin and process.stdout
        try:
            wire.send(process.stdin, *request)
            while True:
                kind, value = wire.receive(process.stdout)
                if kind == "error":
                    raise ToolError(clean(value) if clean else value)
                if kind == "done":
                    return value
                wire.send(process.stdin, clean(value) if clean else value)
        except (EOFError, BrokenPipeError):
            if process.wait() == -signal.SIGALRM:
                raise ToolError(f"It took longer than the limit of {request[-1]} s.") from None
            raise ToolError(TOO_BIG) from None
        finally:
            process.kill()
            with contextlib.suppress(BrokenPipeError), process:  # Closes the pipes, and waits.
                pass


def _start(folder: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "sayso_tools.builtin.data.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # Parsers quote what they read, and it is not yet redacted.
        cwd=folder,
        env={
            "PYTHONPATH": os.pathsep.join(filter(os.path.isabs, sys.path)),
            "HOME": folder,
            "TMPDIR": folder,
            "TZ": "UTC",
            "OPENBLAS_NUM_THREADS": "1",
        },
        start_new_session=True,  # Ctrl-C is for the bot, which then decides.
    )
