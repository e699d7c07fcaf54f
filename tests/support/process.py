"""A real `sayso` process."""

import asyncio
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

SAYSO = Path(sys.executable).with_name("sayso")

# Under `make coverage`, these make a new process measure itself. See measured/sitecustomize.py.
_MEASURING = {
    name: os.environ[name]
    for name in ("COVERAGE_PROCESS_CONFIG", "PYTHONPATH")
    if name in os.environ and "COVERAGE_PROCESS_CONFIG" in os.environ
}

# Another `sayso` program, such as a release's, to show that a new test fails on it.
UNDER_TEST = os.environ.get("SAYSO_UNDER_TEST")

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["tests.support.launch"])


async def eventually(condition, timeout=30):
    """For what gives no signal of its own, such as a file or the database."""
    deadline = time.monotonic() + timeout
    while True:
        result = condition()
        if result := await result if asyncio.iscoroutine(result) else result:
            return result
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} never held")
        await asyncio.sleep(0.02)


def _launch(*arguments):
    from tests.support.launch import launch

    launch(*arguments)


class Process:
    def __init__(self, arguments, environment, folder, log, *, installed=False):
        """With `installed`, it is the console script (ours, or at that path), from a cold start."""
        self._log = log
        log.touch()
        environment = environment | _MEASURING
        installed = UNDER_TEST or installed
        if installed:
            script = SAYSO if installed is True else installed
            with log.open("ab") as output:
                child = subprocess.Popen(
                    [script, *arguments], env=environment, cwd=folder, stdout=output, stderr=output
                )
            self.exit_code = child.poll
        else:
            child = _forks.Process(target=_launch, args=(arguments, environment, folder, log))
            child.start()
            self.exit_code = lambda: child.exitcode
        self.pid = self._pid = child.pid

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    @property
    def is_running(self):
        return self.exit_code() is None

    async def ended(self):
        await eventually(lambda: not self.is_running, timeout=90)  # A cold start on busy cores.
        return self.exit_code()

    def signal(self, number):
        if number == signal.SIGKILL and _MEASURING:
            self.signal(signal.SIGUSR2)
            self.signal(signal.SIGCONT)  # A frozen process handles no signal.
        elif self.is_running:
            os.kill(self._pid, number)

    async def kill(self):
        self.signal(signal.SIGKILL)
        await self.ended()
