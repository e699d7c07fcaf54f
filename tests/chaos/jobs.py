"""One thread's worth of work: what its people do, and how the model answers them."""

import asyncio
import random
import re
import secrets
import time

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.slack import buttons, text_of
from tests.chaos.fleet import CHANNELS
from tests.support.team import ANA, BEN, Thread, done, think

# What each kind of job takes: a question first, and which write.
WISHES = {
    "chat": (False, None),
    "note": (False, "note"),
    "approve": (False, "deploy"),
    "deny": (False, "deploy"),
    "question": (True, "note"),
    "everything": (True, "deploy"),
}
_OUTCOMES = {"It is written": "succeeded", "Outcome unknown": "unknown", "Denied": "denied"}
_GLANCE = 0.25


def respond(request):
    """Never proposes a write again once it may have run, so any repeat is the bot's own."""
    job, wish = re.search(r"(job-\d+)-x wish=(\w+)", request.text).groups()
    asks, tool = WISHES[wish]
    colour = re.search(r"colour-\w+", request.text)
    if asks and not colour:
        return call("ask_user", question="Which?", options=["colour-red", "colour-blue"])
    outcome = next((name for words, name in _OUTCOMES.items() if words in request.text), None)
    if tool and not outcome:
        blocks = [block for message in request.messages for block in message["content"]]
        held = [block["input"] for block in blocks if block.get("name") == tool]
        # No two replies agree, so a card cannot pass for another's.
        fresh = {"job": job, "detail": f"{colour[0] if colour else 'plain'}-{secrets.token_hex(4)}"}
        return ScriptedReply(think(), call(tool, **(held[-1] if held else fresh)))
    heard = re.findall(r"said-\d+", request.text)
    return done(f"Finished {job}, outcome {outcome}, heard {' '.join(heard)}.")


class Job:
    """People try a click again until it is acked. They never repeat what was acked."""

    def __init__(self, fleet, number, seed, wish=None, mischief=0.2):
        self.fleet, self.slack, self.counts = fleet, fleet.slack, fleet.counts
        self.random = random.Random(f"{seed}-{number}")
        self.name = f"job-{number}"
        self.wish = wish or self.random.choice([*WISHES])
        self.asks, self.tool = WISHES[self.wish]
        self.thread = Thread(fleet, self.random.choice(CHANNELS), None)
        self.mischief = mischief
        self.said = []
        self.colour = self.random.choice(["colour-red", "colour-blue"]) if self.asks else "plain"
        self.approvals = []  # When, and what the card said.

    @property
    def answer(self):
        """The last, if it covers all that was said."""
        answers = [text_of(post) for post in self.thread.saying(f"Finished {self.name},")]
        return answers[-1] if answers and all(each in answers[-1] for each in self.said) else None

    async def play(self, patience):
        """Give up on a thread that takes too long. The checks then find it stuck."""
        try:
            async with asyncio.timeout(patience):
                await self._ask()
                await self._follow()
        except TimeoutError:
            pass

    async def _ask(self):
        is_overtaken = not self.asks and self._sometimes("events reordered")
        ts = await self._say(f"{self.name}-x wish={self.wish}", is_late=is_overtaken)
        if is_overtaken:
            await self._say("and also")
            await asyncio.sleep(self.random.uniform(0, 2))
            await self.slack.deliver_late(self.thread.channel, ts)
        elif not self.asks and self.random.random() < self.mischief:
            await asyncio.sleep(self.random.uniform(0, 2))
            await self._say("and also")

    async def _follow(self):
        dealt_with = set()
        while not self.answer:
            await asyncio.sleep(_GLANCE)
            for post in self.thread.posts:
                if post["ts"] not in dealt_with and await self._deal_with(post):
                    dealt_with.add(post["ts"])

    async def _deal_with(self, post):
        offered = buttons(post)
        if self.colour in offered:
            if self.random.random() < self.mischief:
                return await self._say(self.colour)
            return await self._click(ANA, post, self.colour)
        if "Approve" not in offered:
            return False
        if self.wish == "deny":
            await self._click(BEN, post, "Approve")  # He has no say.
            return await self._click(ANA, post, "Deny")
        self.approvals.append((time.time(), text_of(post)))
        return await self._click(ANA, post, "Approve")

    async def _say(self, words, *, is_late=False):
        thread, marker = self.thread, f"said-{len(self.said)}"
        self.said.append(marker)
        self.counts["messages"] += 1
        twins = [] if is_late else self.random.sample(["app_mention", "message"], 2)
        text = f"{self.fleet.at_bot} {words} {marker}"
        ts = await self.slack.say(ANA, thread.channel, text, thread_ts=thread.ts, events=twins)
        thread.ts = thread.ts or ts
        if twins and self._sometimes("events duplicated"):
            await self.slack.redeliver(thread.channel, ts)
        return ts

    async def _click(self, user, post, label):
        times = 1 + self._sometimes("double clicks")
        acks = await asyncio.gather(*(self.slack.click(user, post, label) for _ in range(times)))
        self.counts.update("clicks acked" if ack else "clicks not acked" for ack in acks)
        return any(acks)

    def _sometimes(self, fault):
        strikes = self.random.random() < self.mischief
        self.counts[fault] += strikes
        return strikes
