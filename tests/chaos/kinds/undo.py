"""Access for a few seconds. Its requester may race the timer, or press Undo on an old screen."""

from copy import deepcopy

from sayso_handlers.standins.slack import buttons
from tests.chaos.job import Job

_OVERDUE = "I couldn't undo this"


class TimedUndo(Job):
    tool, needs_approval = "grant", True
    lasting_buttons = Job.lasting_buttons | {"Try again", "I have undone it"}

    async def act(self):
        self.seconds, self.is_impatient = self.random.randint(1, 4), self.random.random() < 0.3
        self.receipt = None
        self.lay_ambush("revoke", "kills during an undo")
        await self.ask()
        await self.follow(lambda: self.answer and (self.saying("Undone:") or self.saying(_OVERDUE)))
        if self.receipt and self.saying(_OVERDUE):
            self.counts["late clicks on Undo"] += 1
            await self.click(self.requester, self.receipt, "Undo")

    async def propose(self, request):
        return await super().propose(request, seconds=self.seconds)

    async def deal_with(self, post):
        if "Undo" in buttons(post):
            self.receipt = deepcopy(post)
            return not self.is_impatient or await self.click(self.requester, post, "Undo")
        return await super().deal_with(post)

    def check_effects(self):
        yield from super().check_effects()
        tools = [effect["tool"] for effect in self.effects]
        if tools.count("revoke") > 1:
            yield "undo repeated", f"has the effects {tools}"
        # An undo that a crash may have cut off is not repeated, so people have to be told.
        if tools[-1:] == ["grant"] and not self.saying(_OVERDUE):
            yield "undo missed", f"has the effects {tools}"
        for effect in self.effects if not self.is_impatient else ():
            if effect["tool"] == "revoke" and effect["at"] < self.approvals[0][0] + self.seconds:
                yield "undo too early", f"lasted under {self.seconds} s"
