"""A team whose replicas are restarted when they end, as by a supervisor."""

import asyncio
import multiprocessing
import re
import shutil
import signal
import time
from collections import Counter
from pathlib import Path

from sayso_handlers.standins.slack import HttpStatus
from tests.chaos.balancer import balancer
from tests.chaos.journal import Journal
from tests.chaos.policy import LEADS, POLICY, STANDING_LEADS
from tests.support.accounts import Accounts
from tests.support.process import Process, eventually
from tests.support.team import Team

CHANNELS = [f"C0ROOM{number}" for number in range(100)]
_BETWEEN_FAILED_STARTS = 1


def _launch(sabotage, *arguments):
    from tests.support.launch import launch

    if sabotage:
        sabotage()
    launch(*arguments)


class Replica(Process):
    def __init__(self, environment, folder, log, sabotage):
        self._log, self._port = log, None
        log.touch()
        arguments = (sabotage, ["run", "--port", "0"], environment, folder, log)
        child = multiprocessing.get_context("forkserver").Process(target=_launch, args=arguments)
        child.start()
        self.exit_code = lambda: child.exitcode
        self.pid = self._pid = child.pid

    @property
    def port(self):
        """None until it has started."""
        if not self._port and (found := re.search(r"//[\d.]+:(\d+).*listening", self.output)):
            self._port = int(found[1])
        return self._port


class Fleet(Team):
    def __init__(
        self, folder, database_url=None, *, size, lease=None, sabotage=None, signs_in=False
    ):
        super().__init__(folder, database_url)
        self.size, self.lease, self.sabotage, self._signs_in = size, lease, sabotage, signs_in
        self.replicas = []  # Every one that there has been.
        self._running = []
        self.frozen = set()
        self.unknowable = set()  # People whom Slack cannot look up just now.
        self.counts, self.faults = Counter(), Counter()
        self.journal = Journal(folder / "effects.jsonl")
        self.accounts = None

    async def __aenter__(self):
        await super().__aenter__()
        enter = self._stack.enter_async_context
        self.url = await enter(balancer(lambda: [each.port for each in self.serving]))
        self.accounts = await enter(Accounts(self)) if self._signs_in else None
        self._set_up_slack()
        self._write_config()
        self._supervisor = asyncio.create_task(self._supervise())
        return self

    async def __aexit__(self, *_):
        self._supervisor.cancel()
        for replica in self.running:
            await replica.kill()
        await self._stack.aclose()

    @property
    def running(self):
        self._running = [replica for replica in self._running if replica.is_running]
        return self._running

    @property
    def serving(self):
        return [replica for replica in self.running if replica.port]

    @property
    def awake(self):
        return [replica for replica in self.serving if replica not in self.frozen]

    async def at_full_strength(self):
        def is_there():
            is_heard = self.transport == "http" or self.slack.connections == self.size
            return is_heard and len(self.serving) == self.size

        await eventually(is_there, timeout=90)

    def kill(self, pid, fault):
        for replica in self.running:
            if replica.pid == pid:
                replica.signal(signal.SIGKILL)
                self._running.remove(replica)
                self.faults[fault] += 1

    def _set_up_slack(self):
        slack = self.slack
        slack.rate_limits = False
        slack.retry_delays = (0, *[0.5] * 2_000)  # So that every event is acked in the end.
        if self.transport == "http":
            slack.request_url = f"{self.url}/slack/events"
        for channel in CHANNELS:
            slack.add_channel(channel, channel.lower())
        slack.add_group(LEADS, "leads", STANDING_LEADS)
        is_unknowable = lambda args: args["user"] in self.unknowable  # noqa: E731
        slack.fail("users.info", HttpStatus(503), times=None, when=is_unknowable)

    def _write_config(self):
        self.variables["SAYSO_LOG_CONTENT"] = "true"  # So that there is more to leak.
        config = f'public_url = "{(self.accounts or self).url}"\n'
        config += self.accounts.desk() if self.accounts else ""
        config += "[limits]\nmessages_per_minute = 100_000\n"
        self.configure(config + (f"lease = {self.lease}\n" if self.lease else ""), defaults=POLICY)
        shutil.copy(Path(__file__).with_name("slow_tools.py"), self.folder / "ops_tools.py")

    async def _supervise(self):
        next_start = 0
        while True:
            self.journal.read_on()
            if len(self.running) < self.size and time.monotonic() > next_start:
                if self.replicas and not self.replicas[-1].port:  # As in an outage.
                    next_start = time.monotonic() + _BETWEEN_FAILED_STARTS
                for _ in range(self.size - len(self.running)):
                    self._start_one()
            await asyncio.sleep(0.02)

    def _start_one(self):
        log = self.folder / f"replica-{len(self.replicas)}.log"
        replica = Replica(self.environment(), self.folder, log, self.sabotage)
        self.replicas.append(replica)
        self._running.append(replica)
