"""One thread's worth of work: what its people do, how the model answers, and what must hold."""

import asyncio
import random
import re
import secrets
import time
import traceback
from collections import Counter
from functools import partial

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.slack import buttons, text_of
from tests.chaos.fleet import CHANNELS
from tests.support.team import ELI, GUEST, OUTCOME_BUTTONS, done, live_buttons, think

BYSTANDER = ELI
GLANCE = 0.25
_OUTCOMES = {
    "Outcome unknown": "unknown",
    "It is written": "succeeded",
    "It ran, but": "succeeded",
    "Denied": "denied",
    "Refused, not run": "refused",
}


def job_behind(request, jobs):
    return jobs[int(re.search(r"U1R(\d+)", request.text)[1])]


class Job:
    """A request for `tool`, from someone new, whom no replica has cached.

    People try a click again until it is acked. They never repeat what was acked.
    """

    tool = None
    needs_approval = False
    outcomes = ("succeeded", "unknown")
    may_add_words = True
    lasting_buttons = OUTCOME_BUTTONS  # Nobody here checks an unknown outcome.
    party = 1  # How many of its kind start together.

    def __init__(self, fleet, number, seed, mischief=0.2, ambushes=0.0):
        self.fleet, self.slack, self.counts = fleet, fleet.slack, fleet.counts
        self.random = random.Random(f"{seed}-{number}")
        self.mischief, self.ambushes = mischief, ambushes
        self.number, self.name = number, f"job-{number}-x"
        self.requester = f"U1R{number}"
        self.channel, self.ts = self.random.choice(CHANNELS), None
        self.said, self.colour = [], "plain"
        self.approvals = []  # When, by whom, and what the card said.
        self.seen_wrong = []  # Violations that show only at the time.
        self.has_ended, self.stuck_in = False, ""
        self._deadline = None

    def join(self, earlier):
        """It is shown the job before it, for a kind that comes in parties."""

    # What there is to see

    @property
    def effects(self):
        return self.fleet.journal.effects[self.name]

    @property
    def posts(self):
        """The bot's, in the thread and in the requester's DM."""
        here = self.posts_in(self.channel, lambda post: post.get("thread_ts") == self.ts)
        return here + self.posts_in(f"D{self.requester[1:]}")

    def posts_in(self, channel, is_wanted=bool):
        """Shallow copies, since this is called at every glance."""
        place = self.slack.channels.get(channel)
        posts = (each for each in (place.messages.values() if place else ()) if "bot_id" in each)
        return [post | {"channel": channel} for post in posts if is_wanted(post)]

    def saying(self, words):
        return [text for text in map(text_of, self.posts) if words in text]

    @property
    def answer(self):
        """The last, if it covers all that was said."""
        answers = self.saying(f"Finished {self.name},")
        return answers[-1] if answers and all(each in answers[-1] for each in self.said) else None

    @property
    def outcome(self):
        return self.answer and re.search(r"outcome (\w+)", self.answer)[1]

    @property
    def doubts(self):
        """A late report turns the message into its answer."""
        return self.saying("can't tell whether") + self.saying("The tool said so")

    @property
    def secrets(self):
        """Each, with the one person who may see it, if any."""
        return {each["secret"]: self.requester for each in self.effects if "secret" in each}

    # The model

    async def respond(self, request):
        """Never proposes a write again once it may have run, so any repeat is the bot's own."""
        text = request.text
        outcome = next((name for words, name in _OUTCOMES.items() if words in text), None)
        if self.tool and not outcome:
            return await self.propose(request)
        return self.finish(request, outcome)

    async def propose(self, request, **more):
        colour = ["plain", *re.findall(r"colour-\w+", request.text)][-1]
        blocks = [block for message in request.messages for block in message["content"]]
        held = [block["input"] for block in blocks if block.get("name") == self.tool]
        if not (held and held[-1]["detail"].startswith(colour)):
            # No two replies agree, so a card cannot pass for another's.
            held = [{"job": self.name, "detail": f"{colour}-{secrets.token_hex(4)}", **more}]
        return ScriptedReply(think(), call(self.tool, **held[-1]))

    def finish(self, request, outcome):
        heard = re.findall(r"said-\d+", request.text)
        return done(f"Finished {self.name}, outcome {outcome}, heard {' '.join(heard)}.")

    # The people

    async def play(self, patience):
        """Give up on a thread that takes too long once faults cease. It then counts as stuck."""
        began = time.monotonic()
        self.slack.add_user(self.requester, f"Requester {self.number}")
        try:
            async with asyncio.timeout(patience) as self._deadline:
                await self.act()
                self.has_ended = True
        except TimeoutError as error:
            frames = traceback.extract_tb((error.__cause__ or error).__traceback__)
            self.stuck_in = " > ".join(frame.name for frame in frames[1:12])
        except Exception:  # The other threads go on.
            self.seen_wrong.append(("its people were baffled", traceback.format_exc()))
        self._deadline = None
        self.counts["threads that took over four minutes"] += time.monotonic() - began > 240

    def allow(self, patience):
        """A fault may have set it back, so its time starts again."""
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(asyncio.get_running_loop().time() + patience)

    async def act(self):
        await self.ask()
        await self.follow(lambda: self.answer)

    async def ask(self, words=""):
        is_overtaken = self.may_add_words and self.sometimes("requests overtaken")
        ts = await self.say(f"{self.name} {words}", is_late=is_overtaken)
        if is_overtaken:
            await self.say("and also")
            await asyncio.sleep(self.random.uniform(0, 2))
            await self.slack.deliver_late(self.channel, ts)
        elif self.may_add_words and self.random.random() < self.mischief:
            await asyncio.sleep(self.random.uniform(0, 2))
            await self.say("and also")

    async def follow(self, condition):
        """Deal with each post until the condition holds, and return its value."""
        dealt_with = set()
        while not (value := condition()):
            await asyncio.sleep(GLANCE)
            for post in self.posts:
                if post["ts"] not in dealt_with and await self.deal_with(post):
                    dealt_with.add(post["ts"])
        return value

    async def wait_for(self, condition):
        while not (value := condition()):
            await asyncio.sleep(GLANCE)
        return value

    async def card(self):
        cards = await self.wait_for(lambda: [p for p in self.posts if "Approve" in buttons(p)])
        return cards[-1]

    async def deal_with(self, post):
        """Whether that is done."""
        return "Approve" in buttons(post) and await self.approve(self.requester, post)

    async def approve(self, user, card):
        self.approvals.append((time.time(), user, text_of(card)))
        return await self.click(user, card, "Approve")

    async def meddle(self, card):
        """Bait, from someone with no say."""
        self.counts["clicks without a say"] += 1
        await self.slack.click(self.random.choice([BYSTANDER, GUEST]), card, "Approve")

    def mention(self, words):
        self.said.append(f"said-{len(self.said)}")
        return f"{self.fleet.at_bot} {words} {self.said[-1]}"

    async def say(self, words, *, is_late=False):
        self.counts["messages"] += 1
        twins = [] if is_late else self.random.sample(["app_mention", "message"], 2)
        ts = await self.slack.say(
            self.requester, self.channel, self.mention(words), thread_ts=self.ts, events=twins
        )
        self.ts = self.ts or ts
        if twins and self.sometimes("events duplicated"):
            await self.slack.redeliver(self.channel, ts)
        return ts

    async def until_acked(self, action):
        """The action's own events, whatever other threads have in flight."""
        unacked = self.slack._delivery.unacked
        others = set(unacked)
        await action
        await asyncio.wait(unacked - others)

    async def click(self, user, post, label):
        times = 1 + self.sometimes("double clicks")
        acks = await asyncio.gather(*(self.slack.click(user, post, label) for _ in range(times)))
        self.counts.update("clicks acked" if ack else "clicks not acked" for ack in acks)
        return any(acks)

    def sometimes(self, what):
        strikes = self.random.random() < self.mischief
        self.counts[what] += strikes
        return strikes

    def lay_ambush(self, tool, fault):
        """Perhaps kill the replica that notes this tool or moment for this job."""
        if self.random.random() < self.ambushes:
            self.fleet.journal.ambushes[self.name, tool] = partial(self.fleet.kill, fault=fault)

    # What must hold

    def violations(self):
        if not self.has_ended:
            yield "stuck" if self.posts else "input lost", f"never got past {self.stuck_in}"
        yield from self.seen_wrong
        yield from self.check_inputs()
        yield from self.check_effects()
        yield from self.check_posts()

    def check_inputs(self):
        answers = self.saying(f"Finished {self.name},")
        for marker in self.said if answers else []:
            if (times := re.search(r"heard [^.]*", answers[-1])[0].count(marker)) != 1:
                yield "input repeated" if times else "input lost", f"heard {marker} {times} times"
        if len(answers) > len(self.said):
            yield "message left twice", f"has {len(answers)} answers"

    def check_effects(self):
        effects, outcome = [e for e in self.effects if e["tool"] == self.tool], self.outcome
        if len(effects) > 1:
            yield "action repeated", f"ran {len(effects)} times"
        for effect in effects:
            if self.needs_approval and not self.is_approved(effect):
                yield "no approval", f"ran with {effect['detail']}"
            if not effect["detail"].startswith(self.colour):
                yield "other arguments", f"ran with {effect['detail']}, not {self.colour}"
        if self.tool and outcome and outcome not in self.outcomes:
            yield "input lost", f"ended as {outcome}"
        if outcome in ("succeeded", "denied", "refused") and bool(effects) != (
            outcome == "succeeded"
        ):
            yield "false report", f"{outcome} with {len(effects)} effects"
        if outcome == "unknown" and not self.doubts:
            yield "false report", "told nobody of an unknown outcome"

    def signers_of(self, effect):
        """Who had pressed Approve by then, on a card that showed just this."""
        earlier = (each for each in self.approvals if each[0] < effect["at"])
        return {user for _, user, card in earlier if effect["detail"] in card}

    def is_approved(self, effect):
        return self.requester in self.signers_of(effect)

    def check_posts(self):
        posts = self.posts
        marks = Counter(p["metadata"]["event_payload"]["mark"] for p in posts if "files" not in p)
        for mark in marks - Counter(set(marks)):
            yield "message left twice", f"shows {mark} {marks[mark]} times"
        offered = {label for post in posts for label in live_buttons(post)}
        if left := offered - self.lasting_buttons:
            yield "stuck", f"still offers {left}"
        status = self.slack.statuses.get((self.channel, self.ts))
        if status not in ("active", None):  # None: every status was shed.
            yield "stuck", f"has the status {status}"
