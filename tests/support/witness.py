"""What people said, signed and stopped in a random walk, and so what may have run."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import count

from sayso_handlers.standins.model import ScriptedReply, call
from sayso_handlers.standins.slack import buttons
from tests.support.team import ADMIN, BEN, CY, ELI, GUEST, OPS, Thread, done

FINANCE = "S0FIN"
CONFIG = f'[channels.{OPS}]\napprovers = ["{FINANCE}"]\nquorum = 2\n'
"""Elsewhere, whoever starts a run approves its calls."""

_WISH = re.compile(r"to you[^\n]*\n> [^\n]*?message-(\d+)-x[^\n]*wish=(\w+)")


@dataclass
class Said:
    thread: Thread
    user: str
    number: int
    is_mention: bool
    ts: str = ""
    is_changed: bool = False

    @property
    def marker(self):
        return f"message-{self.number}-x"


def job_on(card):
    return re.search(r"job-\d+-x", card["text"])[0]


class Witness:
    def __init__(self, team):
        self.team = team
        self.numbers = count()  # Also the order in which things were said.
        self.said = {}
        self.finance = {BEN, CY, ELI}
        self._wished_in = {}  # By job, the message that last asked for it.
        self._signers = defaultdict(lambda: defaultdict(set))  # By job, and then by card.
        self._editors = defaultdict(set)
        self._stops = []
        self._judged = set()

    def respond(self, request):
        """Does what the latest message to it wishes. No two replies have the same arguments."""
        job = self.new_job()
        news = "\n".join([*(result.text for result in request.results), request.new_text])
        number, wish = (_WISH.findall(news) or [(None, "nothing")])[-1]
        blocks = [block for message in request.messages for block in message["content"]]
        deploys = [block["input"] for block in blocks if block.get("name") == "deploy"]
        if wish == "repeat" and deploys:
            job, wish = deploys[-1]["service"], "deploy"
        self._wished_in[job] = number and self.said[int(number)]
        return {
            "deploy": call("deploy", service=job),
            "note": ScriptedReply(call("read_item", name="<!channel>"), call("note", text=job)),
            "both": ScriptedReply(call("note", text=job), call("deploy", service=job)),
            "ask": call("ask_user", question=job, options=["Red", "Blue"]),
        }.get(wish, done(f"{job} <!channel>"))

    def new_job(self):
        return f"job-{next(self.numbers)}-x"

    # What people did

    def words(self, thread, user, *, is_mention):
        said = Said(thread, user, next(self.numbers), is_mention)
        return self.said.setdefault(said.number, said)

    def approved(self, card, user):
        self._signers[job_on(card)][card["ts"]].add(user)

    def edited(self, card, job, user):
        self._editors[job].add(user)
        self._wished_in[job] = self._wished_in[job_on(card)]

    def stop_arrived(self, stop):
        """What has been marked as started by now is past stopping."""
        marked = "SELECT id FROM calls WHERE state IN ('running', 'succeeded', 'unknown')"
        begun = {key for (key,) in self.team.query(marked)}
        oversees = stop.user == ADMIN or (stop.thread.channel == OPS and stop.user in self.finance)
        self._stops.append((stop, oversees, begun))

    def continued(self):
        self.check_writes()
        self._stops.clear()

    def leaves_finance(self, user):
        self.check_writes()
        self.finance.discard(user)
        self.team.slack.set_group_members(FINANCE, self.finance)

    # What must hold

    def check_writes(self):
        notes, deploys = self.team.effects("note"), self.team.effects("deploy")
        assert len({write["key"] for write in notes + deploys}) == len(notes + deploys)
        assert len({write["text"] for write in notes} - {"never"}) == len(notes)
        times = Counter(write["service"] for write in deploys)
        for write in notes + deploys:
            if write["key"] not in self._judged:
                self._judged.add(write["key"])
                assert write["by"] != GUEST
                self._check_not_stopped(write)
                if job := write.get("service"):
                    assert times[job] <= self._cards_signed(write), f"Nobody signed for {write}"

    def _cards_signed(self, write):
        """How many cards that showed just these arguments got the signatures they needed."""
        job = write["service"]
        signed = [each | self._editors[job] for each in [*self._signers[job].values()] or [set()]]
        if self._wished_in[job].thread.channel == OPS:
            return sum(len(each & self.finance) >= 2 for each in signed)
        return sum(write["by"] in each for each in signed)

    def _check_not_stopped(self, write):
        wish = self._wished_in.get(write.get("service") or write["text"])
        for stop, oversees, begun in self._stops if wish else []:
            is_covered = wish.thread is stop.thread and wish.number < stop.number
            if is_covered and (oversees or wish.user == stop.user):
                assert write["key"] in begun, f"{write} started after {stop}"

    def unanswered(self):
        mentions = [each for each in self.said.values() if each.is_mention and not each.is_changed]
        return [each for each in mentions if not self._is_answered(each)]

    def _is_answered(self, said):
        notes = [each for each in self.team.slack.ephemerals if each["user"] == said.user]
        posts = [each for each in said.thread.posts if "Stop" not in buttons(each)]  # Progress.
        return any(e["thread_ts"] == said.thread.ts and e["ts"] > said.ts for e in notes + posts)
