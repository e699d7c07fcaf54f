"""Random messages, clicks, faults and kills against the real process, judged from outside it."""

import asyncio
import re
import tempfile
from collections import Counter
from itertools import count, product
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from sayso_handlers.standins.model import ApiError, BrokenStream, ScriptedReply, call
from sayso_handlers.standins.slack import (
    DropRequest,
    DropResponse,
    Error,
    TooManyRequests,
    buttons,
    text_of,
)
from tests.support.process import eventually
from tests.support.team import ANA, BEN, DEV, OPS, Team, done

people = st.sampled_from([ANA, ANA, BEN])
places = st.integers(0, 1)
wishes = st.sampled_from(["deploy", "deploy", "both", "note", "ask", "repeat", "nothing"])
slack_faults = st.sampled_from(
    [DropResponse(), DropRequest(), TooManyRequests(1), Error("fatal_error")]
)


class Promises(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.runner = asyncio.Runner()
        self.run = self.runner.run
        self.folder = tempfile.TemporaryDirectory()
        self.team = self.run(Team(Path(self.folder.name)).__aenter__())
        self.team.slack.rate_limits = False
        self.team.model.respond = self.respond
        self.team.slack.subscribe(self.remember_buttons)
        self.numbers = count()
        self.threads = []
        self.said = []  # (thread, ts, words that only this message has)
        self.clickable = {}  # Every message that ever had buttons, as it was then.
        self.clicks = 0
        self.approvals = set()
        self.release = None

    def respond(self, request):
        """Does what the latest message wishes. No two replies have the same arguments."""
        unique = f"job-{next(self.numbers)}-x"
        news = "\n".join([request.new_text, *(result.text for result in request.results)])
        wish = (re.findall(r"wish=(\w+)", news) or ["nothing"])[-1]
        blocks = [block for message in request.messages for block in message["content"]]
        deploys = [block["input"] for block in blocks if block.get("name") == "deploy"]
        if wish == "repeat" and deploys:
            return call("deploy", **deploys[-1])
        return {
            "deploy": call("deploy", service=unique),
            "note": ScriptedReply(call("read_item", name="<!channel>"), call("note", text=unique)),
            "both": ScriptedReply(call("note", text=unique), call("deploy", service=unique)),
            "ask": call("ask_user", question=unique, options=["Red", "Blue"]),
        }.get(wish, done(f"{unique} <!channel>"))

    def remember_buttons(self):
        for thread in self.threads:
            for post in filter(buttons, thread.posts):
                self.clickable.setdefault(post["ts"], post)

    def say(self, thread, send, user, wish):
        marker = f"message-{next(self.numbers)}-x"
        ts = self.run(send(f"{marker} {self.team.model.api_key} wish={wish}", user=user))
        self.said.append((thread, ts, marker))
        return marker

    @initialize(transport=st.sampled_from(["socket", "http"]), first=wishes, second=wishes)
    def start(self, transport, first, second):
        self.team.transport = transport
        self.run(self.team.start())
        for channel, wish in [(OPS, first), (DEV, second)]:
            self.threads.append(thread := self.run(self.team.post("A topic", channel=channel)))
            self.say(thread, thread.mention, ANA, wish)
        self.let_it_work()

    @rule(place=places, user=people, wish=wishes, wait=st.booleans())
    def mention(self, place, user, wish, wait):
        self.say(self.threads[place], self.threads[place].mention, user, wish)
        if wait:
            self.let_it_work()

    @rule(place=places, user=people)
    def reply(self, place, user):
        self.say(self.threads[place], self.threads[place].reply, user, "nothing")

    @rule(place=places, user=people, words=st.sampled_from(["!stop", "yes"]))
    def type_a_word(self, place, user, words):
        self.run(self.threads[place].reply(words, user=user))

    @rule(age=st.integers(0, 2), user=people, last=st.booleans(), wait=st.booleans())
    def click(self, age, user, last, wait):
        if not (newest_first := list(self.clickable.values())[::-1]):
            return
        message = newest_first[age % len(newest_first)]
        self.press(message, buttons(message)[:2][-last], user)
        if wait:
            self.let_it_work()

    @rule(place=places, users=st.sampled_from([[BEN], [ANA], [BEN, ANA], [ANA, ANA]]))
    def approve_a_new_card(self, place, users):
        self.mention(place, ANA, "deploy", wait=True)
        for user, card in product(users, self.threads[place].offering("Approve")):
            self.press(card, "Approve", user)
        self.let_it_work()

    @rule(place=places, wish=st.sampled_from(["note", "both", "deploy"]))
    def kill_during_a_write(self, place, wish):
        self.make_writes_slow()
        self.mention(place, ANA, wish, wait=True)
        for card in self.threads[place].offering("Approve"):
            self.press(card, "Approve", ANA)
        self.let_it_work()
        self.kill_and_restart()

    def press(self, message, label, user):
        if label == "Approve" and f"<@{user}> asked:" in text_of(message):
            self.approvals.add((message["ts"], re.search(r"job-\d+-x", text_of(message))[0]))
        assert self.run(self.team.slack.click(user, message, label))
        self.clicks += label != "Stop"

    @rule(which=st.integers(0, 20))
    def redeliver(self, which):
        thread, ts, _ = self.said[which % len(self.said)]
        self.run(self.team.slack.redeliver(thread.channel, ts))

    @rule(place=places, wish=wishes, fault=slack_faults)
    def break_the_next_post(self, place, wish, fault):
        self.team.slack.fail("chat.postMessage", fault)
        self.mention(place, ANA, wish, wait=False)

    @rule(fault=slack_faults)
    def break_the_next_edit(self, fault):
        self.team.slack.fail("chat.update", fault)

    @rule(
        fault=st.sampled_from(
            [
                ApiError(529, "overloaded_error"),
                ApiError(401, "authentication_error"),
                BrokenStream(ScriptedReply(call("note", text="never")), how="clean_end"),
                ScriptedReply(),
            ]
        )
    )
    def break_the_model(self, fault):
        self.team.model.script(fault)

    @rule()
    def make_writes_slow(self):
        if self.release is None:
            self.release = [self.team.hold("note"), self.team.hold("deploy")]

    @rule()
    def kill_and_restart(self):
        self.run(self.team.bot.kill())
        self.release_writes()
        self.run(self.team.start())

    @rule(place=places)
    def drop_the_socket(self, place):
        slack = self.team.slack
        if self.team.transport == "socket":
            self.run(slack.drop_sockets())
            self.mention(place, ANA, "nothing", wait=False)
            self.run(slack.acked())

    def release_writes(self):
        for release in self.release or []:
            release()
        self.release = None

    def let_it_work(self):
        """Until it has nothing to do right now, apart from any write that is being held."""

        def quiet():
            busy = [kind for (kind,) in self.team.busy_lanes() if kind != "extras"]
            running = self.team.query("SELECT id FROM calls WHERE state = 'running'")
            begun = {effect["key"] for effect in self.team.effects()}
            held = sum(key in begun for (key,) in running) if self.release else 0
            return len(busy) <= held

        self.run(self.team.slack.acked())
        self.run(eventually(quiet, timeout=90))

    @invariant()
    def no_write_repeats_or_runs_without_authority(self):
        writes = self.team.effects("note") + self.team.effects("deploy")
        assert len({write["key"] for write in writes}) == len(writes)
        notes = [write["text"] for write in self.team.effects("note")]
        assert len(set(notes)) == len(notes)
        assert "never" not in notes
        deployed = Counter(write["service"] for write in self.team.effects("deploy"))
        assert deployed <= Counter(service for _, service in self.approvals)

    @invariant()
    def nothing_is_invalid_or_pings(self):
        self.team.assert_well_behaved()

    @invariant()
    def no_secret_gets_out(self):
        sent = [request.text for request in self.team.model.requests[-2:]]
        posts = [thread.posts for thread in self.threads]
        assert self.team.model.api_key not in f"{sent}{posts}"

    def teardown(self):
        try:
            if self.threads:
                self.wind_up()
        finally:
            self.run(self.team.__aexit__())
            self.runner.close()
            self.folder.cleanup()

    def wind_up(self):
        team = self.team
        self.release_writes()
        team.slack.clear_faults()
        self.let_it_work()
        for thread in self.threads:
            # Each thread still works. A fault that is yet to strike may take a few requests.
            for _ in range(20):
                answers = len(thread.saying("channel"))
                last = self.say(thread, thread.mention, ANA, "nothing")
                self.let_it_work()
                if len(thread.saying("channel")) > answers:
                    break
            heard = next(
                request.text for request in team.model.requests[::-1] if last in request.text
            )
            markers = [marker for place, _, marker in self.said if place is thread]
            assert [heard.count(marker) for marker in markers] == [1] * len(markers)
        self.run(team.idle())

        posts = [post for thread in self.threads for post in thread.posts]
        marks = [post["metadata"]["event_payload"]["mark"] for post in posts]
        assert len(set(marks)) == len(marks)
        assert not any(map(buttons, posts))
        assert set(team.slack.statuses.values()) == {"active"}
        settled_by_click = team.query("SELECT count(*) FROM responses")[0][0]
        assert settled_by_click + len(team.slack.ephemerals) >= self.clicks
        runs = self.run(team.runs())
        assert all(run["stop_reason"] for run in runs)
        for answer in filter(None, (run["answer"] for run in runs)):
            assert sum(answer.split()[0] in text_of(post) for post in posts) == 1
        assert "Traceback" not in team.log
        self.no_write_repeats_or_runs_without_authority()
        self.nothing_is_invalid_or_pings()


@pytest.mark.quick
def test_one_fixed_walk_breaks_no_promise():
    walk = Promises()
    try:
        walk.start("socket", "ask", "note")
        walk.approve_a_new_card(0, [BEN, ANA])
        walk.break_the_next_post(1, "nothing", DropResponse())
        walk.redeliver(0)
        walk.kill_during_a_write(0, "deploy")
        assert len(walk.team.effects("deploy")) == 2
    finally:
        walk.teardown()  # This checks the promises.


TestPromises = pytest.mark.timeout(540)(Promises.TestCase)
TestPromises.settings = settings(
    max_examples=10,
    stateful_step_count=15,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],  # Real processes are too slow to shrink with.
    suppress_health_check=list(HealthCheck),
)
