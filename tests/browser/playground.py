"""A real `sayso playground` process."""

import os
import re
import signal
from contextlib import asynccontextmanager

from tests.support.process import Process, eventually


@asynccontextmanager
async def run_playground(folder, *arguments):
    """Yields its URL. It gets none of our environment's keys, so its model is scripted."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "TMPDIR": str(folder)}
    command = ["playground", "--no-browser", "--port", "0", *arguments]
    process = Process(command, environment, folder, folder / "playground.log")

    def url():
        assert process.is_running, process.output
        return re.search(r"(http://127\.0\.0\.1:\d+/)\s", process.output)

    try:
        yield (await eventually(url, timeout=120))[1]
    finally:
        process.signal(signal.SIGTERM)
        await process.ended()
    assert "Error handling request" not in process.output
