"""What goes wrong. Each method begins one fault, and returns when the next may begin."""

import asyncio
import random
import signal
from contextlib import suppress
from functools import partial
from itertools import cycle

from aiohttp import ClientError
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from sayso_handlers.standins.model import ApiError, BrokenStream
from sayso_handlers.standins.slack import DropRequest, DropResponse, HttpStatus, TooManyRequests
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
_UNTIL_ONE_STARTS = 180
_OUTAGES = [HttpStatus(503), DropRequest(), TooManyRequests(2)]
_PARTS_OF_THE_LONGEST = [1, 0.15, 0.3, 0.5]


class Faults:
    def __init__(self, fleet, plan, server, pooler, tasks):
        self.fleet, self.plan, self.tasks = fleet, plan, tasks
        self.server, self.pooler = server, pooler
        self.random = random.Random(plan.seed)
        self._lengths = cycle(part * plan.longest_outage for part in _PARTS_OF_THE_LONGEST)
        self._outage, self._on_their_way = None, []

    def in_order(self):
        plan = self.plan
        faults = [self.kill] * plan.kills + [self.freeze] * plan.freezes
        restarts = cycle([self.restart_database, *[self.restart_pooler] * bool(self.pooler)])
        faults += [next(restarts) for _ in range(plan.restarts)]
        faults += [self.cut_off_the_web_api] * plan.outages
        faults += [self.drop_sockets] * (plan.drops if plan.transport == "socket" else 0)
        self.random.shuffle(faults)
        return faults

    # All the time

    def unsettle_slack(self):
        for method in _SLACK_METHODS:
            for name, (fault, odds) in _SLACK_FAULTS.items():
                self.fleet.slack.fail(
                    method, fault, times=None, when=lambda _, n=name, o=odds: self._strikes(n, o)
                )
        for method in ("chat.postMessage", "chat.update"):
            when = partial(self._is_delayed, method)
            self.fleet.slack.fail(method, HttpStatus(504), times=None, when=when)

    def _is_delayed(self, method, args):
        """As by a gateway that stops waiting, but passes the request on."""

        async def land():
            await asyncio.sleep(self.plan.lease * self.random.uniform(0.5, 2))
            gateway = AsyncWebClient(slack.bot_token, slack.api_url, retry_handlers=[])
            with suppress(SlackApiError, ClientError):
                await gateway.api_call(method, json=args)
            self._on_their_way.remove(args)

        slack = self.fleet.slack
        if args in self._on_their_way or self.random.random() >= self.plan.delays:
            return False
        self._on_their_way.append(args)
        self.fleet.counts["Slack requests that landed late"] += 1
        return self.tasks.create_task(land())

    async def answer_unreliably(self, respond, request):
        await asyncio.sleep(self.random.uniform(0, 0.4))
        if self._strikes("model streams broken", 0.04):
            how = self.random.choice(["overloaded", "drop", "clean_end"])
            return BrokenStream(await respond(request), how)
        if self._strikes("model 429s", 0.01):
            return ApiError(429, "rate_limit_error", retry_after=1)
        return await respond(request)

    def _strikes(self, fault, odds):
        strikes = self.random.random() < odds * self.plan.flakiness
        self.fleet.counts[fault] += strikes
        return strikes

    # Now and then

    async def kill(self):
        self.fleet.kill((await self._victim()).pid, "kills")

    async def freeze(self):
        """Mostly for longer than the lease."""

        async def thaw():
            await asyncio.sleep(self.plan.lease * self.random.uniform(0.7, 2))
            replica.signal(signal.SIGCONT)
            self.fleet.frozen.remove(replica)

        replica = await self._victim()
        replica.signal(signal.SIGSTOP)
        self.fleet.frozen.add(replica)
        self.fleet.faults["freezes"] += 1
        self.tasks.create_task(thaw())

    async def restart_database(self):
        await asyncio.to_thread(self.server.stop)
        await asyncio.sleep(self.random.uniform(0, self.plan.lease))
        await asyncio.to_thread(self.server.start)
        self.fleet.faults["database crashes"] += 1

    async def restart_pooler(self):
        self.pooler.stop()
        await asyncio.sleep(self.random.uniform(0, self.plan.lease))
        await self.pooler.start()
        self.fleet.faults["pooler crashes"] += 1

    async def cut_off_the_web_api(self):
        """Just after a replica has been replaced by one that knows nobody."""

        async def restore():
            await asyncio.sleep(next(self._lengths))
            self.fleet.slack.end_outage()

        if self._outage:
            await self._outage
        await self.kill()
        await eventually(lambda: len(self.fleet.serving) == self.fleet.size, _UNTIL_ONE_STARTS)
        self.fleet.slack.begin_outage(self.random.choice(_OUTAGES))
        self.fleet.faults["Web API outages"] += 1
        self._outage = self.tasks.create_task(restore())

    async def drop_sockets(self):
        await eventually(lambda: self.fleet.slack.connections, _UNTIL_ONE_STARTS)
        self.fleet.counts["sockets dropped"] += self.fleet.slack.connections
        await self.fleet.slack.drop_sockets()

    async def _victim(self):
        """The next replica to begin a write, if one soon does. Else any that is at work."""
        fleet, before = self.fleet, self.fleet.journal.latest
        with suppress(TimeoutError):
            await eventually(lambda: fleet.journal.latest is not before, self.random.uniform(0, 1))
            for replica in fleet.awake:
                if replica.pid == fleet.journal.latest["pid"]:
                    return replica
        return self.random.choice(await eventually(lambda: fleet.awake, _UNTIL_ONE_STARTS))
