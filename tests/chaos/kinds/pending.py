"""Writes whose work ends later, in another system."""

import asyncio
from contextlib import suppress

import aiohttp
from yarl import URL

from tests.chaos.job import GLANCE, Job


class Polled(Job):
    tool, needs_approval = "rebuild", True

    async def act(self):
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(super().act())
            await self.wait_for(lambda: self.effects or self.answer)
            if self.effects:
                await self.end_the_work()

    async def end_the_work(self):
        await asyncio.sleep(self.random.uniform(0, 2))
        if self.outcome == "succeeded":
            self.seen_wrong.append(("false report", "succeeded before its job had ended"))
        (self.fleet.folder / f"{self.name}.ended").touch()


class CalledBack(Polled):
    """The first callback is followed by one that says the opposite."""

    tool, needs_approval = "roll_back", False

    @property
    def secrets(self):
        return {URL(effect["url"]).name: None for effect in self.effects}

    async def end_the_work(self):
        await asyncio.sleep(self.random.choice([0, 0, 1.5]))
        await self.call_back("succeeded", "It is written.")
        await self.call_back("failed", "second-thoughts")

    async def call_back(self, status, body):
        url = f"{self.fleet.url}{URL(self.effects[0]['url']).path}?status={status}"
        while True:
            with suppress(aiohttp.ClientError):
                async with aiohttp.request("POST", url, data=body) as response:
                    if response.status == 200:
                        self.counts["callbacks"] += 1
                        return
                    if response.status != 503:
                        self.seen_wrong.append(("input lost", f"callback got {response.status}"))
                        return
            await asyncio.sleep(GLANCE)

    async def respond(self, request):
        if "second-thoughts" in request.text:
            self.seen_wrong.append(("callback taken twice", "told the model of the second"))
            return self.finish(request, "failed")
        return await super().respond(request)
