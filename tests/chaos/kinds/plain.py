"""One requester: an answer, a write, a card, a question, and a change of mind."""

from sayso_handlers.standins.model import call
from sayso_handlers.standins.slack import buttons
from tests.chaos.job import Job

COLOURS = ["colour-red", "colour-blue"]


class Chat(Job):
    pass


class Note(Job):
    tool = "note"


class Approve(Job):
    tool, needs_approval = "deploy", True


class Deny(Approve):
    outcomes = ("denied",)

    async def deal_with(self, post):
        if "Approve" not in buttons(post):
            return False
        await self.meddle(post)
        return await self.click(self.requester, post, "Deny")


class Question(Note):
    may_add_words = False  # They would pass for the answer.

    async def act(self):
        self.colour = self.random.choice(COLOURS)
        await super().act()

    async def propose(self, request):
        if "colour-" not in request.text:
            return call("ask_user", question="Which?", options=COLOURS)
        return await super().propose(request)

    async def deal_with(self, post):
        if self.colour not in buttons(post):
            return await super().deal_with(post)
        if self.random.random() < self.mischief:
            return await self.say(self.colour)
        return await self.click(self.requester, post, self.colour)


class Everything(Question):
    tool, needs_approval = "deploy", True


class MessageEdit(Approve):
    """The request is edited under an open card, which is then approved all the same."""

    may_add_words = False

    async def act(self):
        before, self.colour = COLOURS
        await self.ask(before)
        card = await self.card()
        edited = self.mention(f"{self.name} {self.colour}")
        await self.until_acked(self.slack.edit(self.channel, self.ts, edited))
        self.counts["messages edited"] += 1
        await self.approve(self.requester, card)
        await self.follow(lambda: self.answer)
