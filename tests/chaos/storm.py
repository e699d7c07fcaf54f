"""Three replicas work through many threads while everything around them fails."""

import asyncio
import random
import signal
from contextlib import suppress
from dataclasses import dataclass

from sayso_handlers.standins.model import ApiError, BrokenStream
from sayso_handlers.standins.slack import DropRequest, DropResponse, TooManyRequests
from tests.chaos.checks import judge
from tests.chaos.fleet import Fleet
from tests.chaos.jobs import Job, respond
from tests.support.postgres import Postgres
from tests.support.process import eventually

_SLACK_METHODS = [
    "chat.postMessage",
    "chat.update",
    "response_url",
    "chat.delete",
    "conversations.replies",
    "agents.sessions.setStatus",
]
_SLACK_FAULTS = {
    "Slack 429s": (TooManyRequests(1), 0.01),
    "Slack responses dropped": (DropResponse(), 0.04),
    "Slack requests dropped": (DropRequest(), 0.02),
}


@dataclass(frozen=True)
class Plan:
    """The seed settles the jobs and the order of the faults. Timing settles what they hit."""

    seed: int = 1
    threads: int = 1_000
    kills: int = 100
    freezes: int = 25
    outages: int = 10
    drops: int = 25
    at_once: int = 40
    lease: float = 3
    patience: float = 180


async def storm(folder, plan, sabotage=None):
    with Postgres() as server:
        url = server.new_database()
        async with Fleet(folder, url, size=3, lease=plan.lease, sabotage=sabotage) as fleet:
            await fleet.at_full_strength()
            jobs = [Job(fleet, number, plan.seed) for number in range(plan.threads)]
            await Storm(fleet, server, plan).rage(jobs)
            return await judge(fleet, jobs, plan.patience)


class Storm:
    def __init__(self, fleet, server, plan):
        self.fleet, self.server, self.plan, self.counts = fleet, server, plan, fleet.counts
        self.random = random.Random(plan.seed)
        self.frozen = set()

    async def rage(self, jobs):
        """Faults are spread among the jobs' starts, so that each strikes work in progress."""
        plan, places = self.plan, asyncio.Semaphore(self.plan.at_once)
        faults = [self.kill] * plan.kills + [self.freeze] * plan.freezes
        faults += [self.restart_database] * plan.outages + [self.drop_sockets] * plan.drops
        self.random.shuffle(faults)
        self.unsettle_services()
        async with asyncio.TaskGroup() as self.tasks:
            for started, job in enumerate(jobs, start=1):
                await places.acquire()
                playing = self.tasks.create_task(job.play(plan.patience))
                playing.add_done_callback(lambda _: places.release())
                due = [len(faults) * number // len(jobs) for number in (started - 1, started)]
                for fault in faults[slice(*due)]:
                    await fault()
        self.fleet.slack.clear_faults()

    def unsettle_services(self):
        self.fleet.model.respond = self.answer_unreliably
        for method in _SLACK_METHODS:
            for name, (fault, odds) in _SLACK_FAULTS.items():
                self.fleet.slack.fail(
                    method, fault, times=None, when=lambda _, n=name, o=odds: self.strikes(n, o)
                )

    async def answer_unreliably(self, request):
        await asyncio.sleep(self.random.uniform(0, 0.4))
        if self.strikes("model streams broken", 0.04):
            how = self.random.choice(["overloaded", "drop", "clean_end"])
            return BrokenStream(respond(request), how)
        if self.strikes("model 429s", 0.01):
            return ApiError(429, "rate_limit_error", retry_after=1)
        return respond(request)

    def strikes(self, fault, odds):
        strikes = self.random.random() < odds
        self.counts[fault] += strikes
        return strikes

    async def kill(self):
        await (await self.victim()).kill()
        self.counts["kills"] += 1

    async def freeze(self):
        """Mostly for longer than the lease."""

        async def thaw():
            await asyncio.sleep(self.plan.lease * self.random.uniform(0.7, 2))
            replica.signal(signal.SIGCONT)
            self.frozen.remove(replica)

        replica = await self.victim()
        replica.signal(signal.SIGSTOP)
        self.frozen.add(replica)
        self.counts["freezes"] += 1
        self.tasks.create_task(thaw())

    async def restart_database(self):
        await asyncio.to_thread(self.server.stop)
        await asyncio.sleep(self.random.uniform(0, self.plan.lease))
        await asyncio.to_thread(self.server.start)
        self.counts["database restarts"] += 1

    async def drop_sockets(self):
        await eventually(lambda: self.fleet.slack.connections, self.plan.patience)
        self.counts["sockets dropped"] += self.fleet.slack.connections
        await self.fleet.slack.drop_sockets()

    async def victim(self):
        """The next replica to begin a write, if one soon does. Else any that is at work."""

        def at_work():
            awake = (each for each in self.fleet.running if each not in self.frozen)
            return {replica.pid: replica for replica in awake if replica.has_started}

        effects = self.fleet.folder / "effects.jsonl"
        effects.touch()
        size = effects.stat().st_size
        with suppress(TimeoutError):
            await eventually(lambda: effects.stat().st_size > size, self.random.uniform(0, 1.5))
            if writer := at_work().get(self.fleet.effects()[-1]["pid"]):
                return writer
        return self.random.choice([*(await eventually(at_work, self.plan.patience)).values()])
