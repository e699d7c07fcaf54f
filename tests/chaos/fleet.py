"""A team whose replicas are restarted when they end, as by a supervisor."""

import asyncio
import multiprocessing
import shutil
from collections import Counter
from pathlib import Path

from tests.support.process import Process, eventually
from tests.support.team import Team

CHANNELS = [f"C0ROOM{number}" for number in range(25)]


def _launch(sabotage, *arguments):
    from tests.support.launch import launch

    if sabotage:
        sabotage()
    launch(*arguments)


class Replica(Process):
    def __init__(self, environment, folder, log, sabotage):
        self._log = log
        log.touch()
        arguments = (sabotage, ["run", "--port", "0"], environment, folder, log)
        child = multiprocessing.get_context("forkserver").Process(target=_launch, args=arguments)
        child.start()
        self.exit_code = lambda: child.exitcode
        self.pid = self._pid = child.pid

    @property
    def has_started(self):
        return "listening" in self.output


class Fleet(Team):
    def __init__(self, folder, database_url=None, *, size, lease=None, sabotage=None):
        super().__init__(folder, database_url)
        self.size, self.lease, self.sabotage = size, lease, sabotage
        self.replicas = []  # Every one that there has been.
        self.counts = Counter()

    async def __aenter__(self):
        await super().__aenter__()
        self.slack.rate_limits = False
        self.slack.retry_delays = (0, *[0.5] * 2_000)  # So that every event is acked in the end.
        for channel in CHANNELS:
            self.slack.add_channel(channel, channel.lower())
        shutil.copy(Path(__file__).with_name("slow_tools.py"), self.folder / "ops_tools.py")
        self.configure(
            "[limits]\nmessages_per_minute = 100_000\n"
            + (f"lease = {self.lease}\n" if self.lease else ""),
            defaults='[defaults]\ntools = { deploy = "ask", note = "allow" }\n',
        )
        self._supervisor = asyncio.create_task(self._supervise())
        return self

    async def __aexit__(self, *_):
        self._supervisor.cancel()
        for replica in self.running:
            await replica.kill()
        await self._stack.aclose()

    @property
    def running(self):
        return [replica for replica in self.replicas if replica.is_running]

    async def at_full_strength(self):
        await eventually(lambda: self.slack.connections == self.size, timeout=90)

    async def _supervise(self):
        while True:
            for _ in range(self.size - len(self.running)):
                log = self.folder / f"replica-{len(self.replicas)}.log"
                self.replicas.append(Replica(self.environment(), self.folder, log, self.sabotage))
            await asyncio.sleep(0.1)
