"""A requester, named approvers of whom two must sign, a bystander and a guest."""

import asyncio
from contextlib import suppress

from sayso_handlers.standins.slack import buttons, text_of
from tests.chaos.job import BYSTANDER, GLANCE, Job
from tests.chaos.policy import LEADS, STANDING_LEADS
from tests.support.process import eventually
from tests.support.team import BEN, CY, GUEST


class Quorum(Job):
    """The first to sign leaves the group. So after Ben, it is still Cy who decides."""

    tool, needs_approval, may_add_words = "release", True, False

    async def act(self):
        leaver, leads = f"U1L{self.number}", lambda: {*self.slack.groups[LEADS]["users"]}
        self.slack.add_user(leaver, f"Leaver {self.number}")
        self.slack.set_group_members(LEADS, leads() | {leaver})
        await self.ask()
        card = await self.card()
        meddler = self.random.choice([BYSTANDER, GUEST])
        await self.slack.say(meddler, self.channel, "!stop", thread_ts=self.ts)
        await asyncio.gather(self.meddle(card), self.approve(self.requester, card))
        await self.sign(leaver)
        self.slack.set_group_members(LEADS, leads() - {leaver})
        await self.sign(BEN)
        self.outcomes = self.random.choice([self.outcomes, ("denied",)])
        await self.follow(lambda: self.answer)

    async def sign(self, user, showing=""):
        """Until the card shows that, or is gone."""

        def lacking():
            cards = (
                post
                for post in self.posts
                if "Approve" in buttons(post) and showing in text_of(post)
            )
            return [card for card in cards if f"<@{user}>" not in text_of(card)]

        while (cards := lacking()) and not await self.approve(user, cards[0]):
            await asyncio.sleep(GLANCE)
        await self.wait_for(lambda: not lacking())

    async def deal_with(self, post):
        if "Approve" not in buttons(post):
            return False
        if "denied" in self.outcomes:
            return await self.click(CY, post, "Deny")
        return await self.approve(CY, post)

    def is_approved(self, effect):
        return self.signers_of(effect) >= STANDING_LEADS


class CardEdit(Quorum):
    """Ben signs, the requester edits, and Cy signs the old card. Both have to sign the new."""

    async def act(self):
        self.colour = "edited"
        await self.ask()
        old = await self.card()
        await self.sign(BEN)
        while self.colour not in text_of(card := await self.card()):
            if await self.edit(card):
                await self.approve(CY, old)
                await self.wait_for(lambda: self.saying(self.colour))
        self.counts["cards edited"] += 1
        await self.sign(CY, self.colour)
        await self.sign(BEN, self.colour)
        await self.wait_for(lambda: self.answer)

    async def edit(self, card):
        slack, user = self.slack, self.requester
        await slack.click(user, card, "Edit")
        with suppress(TimeoutError):
            form = await eventually(lambda: slack.modal(user), timeout=2)
            blocks = (each for each in form["blocks"] if each["type"] == "input")
            fields = [each["block_id"] for each in blocks if each["label"]["text"] == "Detail"]
            if fields and not await slack.submit(user, {fields[0]: f"{self.colour}-{self.number}"}):
                return True
            await slack.close_modal(user)
        return False
