"""The processes that are measured. Their time and memory are read from outside, on Linux."""

import asyncio
import json
import os
import re
import shutil
import sys
import tempfile
import time
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

from sayso.store.engine.database import Database
from sayso.store.maintenance.migrate import upgrade

ROOT = Path(__file__).parents[2]
CONTESTANTS = Path(__file__).with_name("contestants")
PEERS_PYTHON = ROOT / ".peers/bin/python"
DOJO_PYTHON = ROOT / ".dojo/bin/python"
SAYSO = Path(sys.executable).with_name("sayso")

_TOOLS = """
import workload
from sayso import tool

service_status = tool(risk="read")(workload.service_status)
deploy = tool(risk="write")(workload.deploy)
"""
_CONFIG = """
[tools]
python = ["bench_tools.py"]
[defaults]
tools = { "*" = "auto" }
[limits]
messages_per_minute = 100_000
"""
# No contestant may call home.
_QUIET = {"DO_NOT_TRACK": "1", "PYDANTIC_AI_NO_VERSION_CHECK": "1", "PYDANTIC_AI_NO_BANNER": "1"}


class Child:
    def __init__(self, process, folder):
        self.process, self.folder = process, folder

    @property
    def cpu(self):
        """Seconds in all its threads, user and system. This is what clock_getcpuclockid gives."""
        return time.clock_gettime(~self.process.pid << 3 | 2)

    @property
    def cpu_of_children(self):
        """Seconds in those that have ended."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    @property
    def memory(self):
        """Resident megabytes."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1000

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def url(self):
        return re.search(r'"url": "([^"]+)', self.log)[1]

    async def line(self):
        line = b""
        with suppress(TimeoutError):  # One that is stuck must not hold up the parts after it.
            async with asyncio.timeout(120):
                line = await self.process.stdout.readline()
        assert line, self.log
        return line

    async def order(self, what):
        self.process.stdin.write(f"{what}\n".encode())
        return await self.line()


@asynccontextmanager
async def child(*command, variables=None, limits="", tools=""):
    """In a folder of its own, which has a config for Sayso. `limits` and `tools` add to it."""
    with tempfile.TemporaryDirectory(prefix="sayso-bench-") as name:
        folder, pipe = Path(name), asyncio.subprocess.PIPE
        shutil.copy(CONTESTANTS / "workload.py", folder)
        (folder / "bench_tools.py").write_text(_TOOLS + tools)
        (folder / "sayso.toml").write_text(_CONFIG + limits)
        environment = {"PATH": os.environ["PATH"], **_QUIET, **(variables or {})}
        with (folder / "log").open("w") as log:
            process = await asyncio.create_subprocess_exec(
                *command, cwd=folder, env=environment, stdin=pipe, stdout=pipe, stderr=log
            )
        try:
            yield Child(process, folder)
        finally:
            if process.returncode is None:
                process.kill()
            await process.wait()


def new_database(url):
    """Migrated, as it is at every start but the first after an upgrade."""
    with closing(Database(url, lease=15)) as database, database.transaction() as tx:
        upgrade(tx)
    return url


class Model:
    def __init__(self, process, url, key):
        self._process, self.url, self.key = process, url, key
        self.variables = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": key}

    async def report(self):
        """On the requests since the last report."""
        report = json.loads(await self._process.order("report"))
        assert not report["rejected"], report["rejected"]
        return report


@asynccontextmanager
async def model_server(latency=0):
    async with child(sys.executable, Path(__file__).with_name("model.py"), str(latency)) as process:
        yield Model(process, *json.loads(await process.line()))
