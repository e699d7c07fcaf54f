"""Another program asks, Ben decides, and three of its workers race to use the approval."""

import asyncio
from contextlib import suppress

import aiohttp

from sayso_handlers.standins.slack import buttons
from tests.chaos.job import GLANCE, Job
from tests.support.client import Client
from tests.support.team import BEN, OPS

_WORKERS = 3


class Outside(Job):
    async def act(self):
        self.channel, self.client, self.winners = OPS, Client(self.fleet), []
        self.is_denied = self.random.random() < 0.25
        arguments = {"job": self.name}
        _, request = await self.insist(self.client.post, "ship", arguments, key=self.name)
        await self.wait_for(self.find_thread)
        if await self.consume(request, "hasty"):
            self.seen_wrong.append(("no approval", "was consumed before anyone decided"))
        async with asyncio.TaskGroup() as tasks:
            waiting = tasks.create_task(self.decision(request))
            await self.follow(waiting.done)
        if (status := waiting.result()) != ("denied" if self.is_denied else "approved"):
            self.seen_wrong.append(("input lost", f"ended as {status}"))
        await asyncio.gather(*(self.consume(request, f"worker-{n}") for n in range(_WORKERS)))
        if self.winners:
            await self.insist(self.client.report, request, succeeded=True, text="It has shipped.")
            await self.wait_for(lambda: self.saying("It has shipped."))

    def find_thread(self):
        posts = self.posts_in(OPS, lambda post: self.name in post["text"])
        self.ts = next((post["thread_ts"] for post in posts if "Approve" in buttons(post)), None)
        return self.ts

    async def deal_with(self, post):
        if "Approve" not in buttons(post):
            return False
        await self.meddle(post)
        return await self.click(BEN, post, "Deny" if self.is_denied else "Approve")

    async def decision(self, request):
        while request["status"] == "pending":
            _, request = await self.insist(
                self.client.send, "GET", f"approvals/{request['id']}?wait=5"
            )
        return request["status"]

    async def consume(self, request, worker):
        status, _ = await self.insist(self.client.consume, request, consumer=worker)
        self.counts["consumes tried"] += 1
        self.winners += [worker] * (status == 200)
        return status == 200

    async def insist(self, send, *arguments, **options):
        """As the API's reference says to, until there is an answer."""
        while True:
            with suppress(aiohttp.ClientError):
                if (answer := await send(*arguments, **options))[0] != 503:
                    return answer
            await asyncio.sleep(GLANCE)

    def check_effects(self):
        if len(self.winners) > 1:
            yield "consumed twice", f"by {self.winners}"
        if self.is_denied and self.winners:
            yield "no approval", "was consumed after a Deny"
        if self.has_ended and not (self.is_denied or self.winners):
            yield "input lost", "was approved, and nobody could consume it"

    def check_posts(self):
        yield from super().check_posts()
        for root in self.posts[:1]:  # A twin of it would be outside the thread.
            if (
                len(self.posts_in(OPS, lambda post, its=root["metadata"]: post["metadata"] == its))
                > 1
            ):
                yield "message left twice", "has two roots"
