"""A `for_each` over an upload. Cy approves it, and one row needs Dee, who never does."""

import time
from collections import Counter

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.slack import buttons, text_of
from tests.chaos.job import Job
from tests.chaos.kinds.stops import Stopped
from tests.chaos.policy import LARGE_ROW
from tests.support.team import CY, think

_ORDINARY = {f"row-{number}": 10 for number in range(4)}
_ROWS = sorted({**_ORDINARY, "row-1-large": LARGE_ROW}.items())
_AMBUSHES = {
    "freezing": "kills while rows are frozen",
    "surveying": "kills while rows are surveyed",
    "pay": "kills in a row",
}


class Rows(Job):
    async def ask(self):
        for moment, fault in _AMBUSHES.items():
            self.lay_ambush(moment, fault)
        lines = ["job,detail,amount", *(f"{self.name},{row},{amount}" for row, amount in _ROWS)]
        self.counts["messages"] += 1
        data, words = "\n".join(lines).encode(), self.mention(self.name)
        self.ts = await self.slack.upload(self.requester, self.channel, "pay.csv", data, text=words)

    async def respond(self, request):
        """It tries again if crashes used up the query's attempts, since no row has run then."""
        results = [result.text for result in request.results]
        if results and not any("Failed: Sayso went down" in each for each in results):
            return self.finish(request, "counted")
        return ScriptedReply(think(), call("for_each", tool="pay", sql="SELECT * FROM pay"))

    async def deal_with(self, post):
        if "handing this over" in text_of(post):  # Crashes cut off the query nine times running.
            self.counts["hand-overs"] += 1
            return await self.say("please try again")
        if "Go on" in buttons(post):
            return await self.click(CY, post, "Go on")
        if "Approve" not in buttons(post):
            return False
        await self.meddle(post)
        return await self.approve(CY, post)

    def check_effects(self):
        for row, times in Counter(effect["detail"] for effect in self.effects).items():
            if times > 1:
                yield "row repeated", f"ran {row} {times} times"
        for effect in self.effects:
            is_signed = any(at < effect["at"] for at, *_ in self.approvals)
            if not (is_signed and effect["detail"] in _ORDINARY):
                yield "no approval", f"ran {effect['detail']}"
        yield from self.check_ending()

    def check_ending(self):
        missing = {*_ORDINARY} - {effect["detail"] for effect in self.effects}
        if self.answer and len(missing) > len(self.unknown_rows):
            yield "row lost", f"never ran {missing}"

    @property
    def unknown_rows(self):
        return [doubt for doubt in self.doubts if "Shall I go on" not in doubt]


class StoppedRows(Rows):
    stop = Stopped.stop
    stopped_at = float("inf")

    async def act(self):
        await self.ask()
        await self.follow(lambda: self.effects or self.answer)
        await self.stop(self.requester)
        self.stopped_at = time.time()
        await self.wait_for(lambda: self.saying("*Stopped*") or self.answer)

    def check_ending(self):
        """The row in hand goes on, as does one that a frozen replica had begun."""
        late = [effect["detail"] for effect in self.effects if effect["at"] > self.stopped_at]
        if len(late) > 1 + len(self.unknown_rows):
            yield "started after a stop", f"ran {late}"
