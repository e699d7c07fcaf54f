"""A stop is acknowledged, and only then comes what would have started the write.

So any effect at all started after the stop, and no clock has to say so.
"""

import asyncio

from tests.chaos.job import Job

_UNKNOWABLE_FOR = 2


class Stopped(Job):
    tool, may_add_words = "note", False

    async def stop(self, user):
        words = f"{self.fleet.at_bot} !stop"
        await self.until_acked(self.slack.say(user, self.channel, words, thread_ts=self.ts))
        self.counts["stops"] += 1

    async def stop_and(self, go_on):
        """An admin's stop stays unread for a while, since Slack cannot say who they are."""
        admin = f"U1A{self.number}"
        self.slack.add_user(admin, f"Admin {self.number}", admin=True)
        self.fleet.unknowable.add(admin)
        await self.stop(stopper := self.random.choice([admin, admin, self.requester]))
        await go_on()
        await asyncio.sleep(_UNKNOWABLE_FOR * (stopper == admin))
        self.fleet.unknowable.remove(admin)
        await self.wait_for(lambda: self.saying("*Stopped*") or self.answer)

    def check_effects(self):
        for effect in self.effects:
            yield "started after a stop", f"ran {effect['tool']}"


class StopMidThought(Stopped):
    async def act(self):
        self.is_thinking, self.may_reply = asyncio.Event(), asyncio.Event()
        await self.ask()
        await self.is_thinking.wait()
        await self.stop_and(self.let_it_reply)

    async def let_it_reply(self):
        self.may_reply.set()

    async def propose(self, request):
        self.is_thinking.set()
        await self.may_reply.wait()
        return await super().propose(request)


class StopAtTheCard(Stopped):
    tool = "deploy"

    async def act(self):
        await self.ask()
        card = await self.card()
        await self.stop_and(lambda: self.approve(self.requester, card))


class StopFirst(Stopped):
    """The stop overtakes the request."""

    async def act(self):
        await self.say(self.name, is_late=True)
        await self.stop(self.requester)
        await self.until_acked(self.slack.deliver_late(self.channel, self.ts))
