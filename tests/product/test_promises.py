"""Random people, edits, faults and kills against the real process, judged from outside it."""

import asyncio
import tempfile
from contextlib import suppress
from itertools import product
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
    HttpStatus,
    TooManyRequests,
    buttons,
    text_of,
)
from tests.support.process import eventually
from tests.support.team import (
    ADMIN,
    ANA,
    BEN,
    CY,
    DEE,
    DEV,
    ELI,
    GUEST,
    OPS,
    OUTCOME_BUTTONS,
    Team,
    live_buttons,
)
from tests.support.witness import CONFIG, FINANCE, Witness

people = st.sampled_from([ANA, ANA, ANA, BEN, CY, DEE, ADMIN, GUEST])
signers = st.sampled_from([[BEN], [ANA], [BEN, BEN], [ANA, BEN, CY], [CY, GUEST, ELI, ANA]])
places = st.integers(0, 1)
wishes = st.sampled_from(["deploy", "deploy", "both", "note", "ask", "repeat", "nothing"])
slack_faults = st.sampled_from(
    [DropResponse(), DropRequest(), TooManyRequests(1), Error("fatal_error")]
)
acts = st.tuples(st.sampled_from(["mention", "mention", "stop", "edit", "delete"]), people, wishes)


class Promises(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.runner = asyncio.Runner()
        self.run = self.runner.run
        self.folder = tempfile.TemporaryDirectory()
        self.team = self.run(Team(Path(self.folder.name)).__aenter__())
        self.team.slack.rate_limits = False
        self.team.slack.add_group(FINANCE, "finance", [BEN, CY, ELI])
        self.team.approving_groups = {FINANCE}
        self.team.configure(CONFIG)
        self.witness = Witness(self.team)
        self.team.model.respond = self.witness.respond
        self.team.slack.subscribe(self.remember_buttons)
        self.threads = []
        self.clickable = {}  # Every message that ever had buttons, as it was then.
        self.clicks = 0
        self.release = None
        self.stops = []  # Those on their way.

    def remember_buttons(self):
        for thread in self.threads:
            for post in filter(live_buttons, thread.posts):
                self.clickable.setdefault(post["ts"], post)

    def text(self, said, wish):
        lead = f"{self.team.at_bot} " if said.is_mention else ""
        return f"{lead}{said.marker} {self.team.model.api_key} wish={wish}"

    def say(self, thread, user, wish, *, is_mention=True):
        said = self.witness.words(thread, user, is_mention=is_mention)
        said.ts = self.run(thread.reply(self.text(said, wish), user=user))
        return said

    def act(self, place, kind, user, wish):
        thread, slack = self.threads[place], self.team.slack
        standing = [each for each in self.said_in(thread) if each.ts in self.timestamps(thread)]
        if kind == "stop":
            self.stops.append(self.witness.words(thread, user, is_mention=False))
            self.run(thread.reply("!stop", user=user))
        elif kind == "mention" or not standing:
            self.say(thread, user, wish)
        elif kind == "delete":
            standing[-1].is_changed = True
            self.run(slack.delete(thread.channel, standing[-1].ts))
        else:
            old = standing[-1]
            new = self.witness.words(thread, old.user, is_mention=old.is_mention)
            old.is_changed, new.is_changed, new.ts = True, True, old.ts
            self.run(slack.edit(thread.channel, old.ts, self.text(new, wish)))

    def said_in(self, thread):
        return [each for each in self.witness.said.values() if each.thread is thread and each.ts]

    def timestamps(self, thread):
        return {message["ts"] for message in self.team.slack.thread(thread.channel, thread.ts)}

    def all_has_arrived(self):
        self.run(self.team.slack.acked())
        while self.stops:
            self.witness.stop_arrived(self.stops.pop())

    @initialize(transport=st.sampled_from(["socket", "http"]), first=wishes, second=wishes)
    def start(self, transport, first, second):
        self.team.transport = transport
        self.run(self.team.start())
        for channel, wish in [(OPS, first), (DEV, second)]:
            self.threads.append(thread := self.run(self.team.post("A topic", channel=channel)))
            self.say(thread, ANA, wish)
        self.let_it_work()

    @rule(place=places, user=people, wish=wishes, wait=st.booleans())
    def mention(self, place, user, wish, wait):
        self.say(self.threads[place], user, wish)
        if wait:
            self.let_it_work()

    @rule(place=places, user=people)
    def reply(self, place, user):
        self.say(self.threads[place], user, "nothing", is_mention=False)

    @rule(place=places, user=people)
    def type_yes(self, place, user):
        self.run(self.threads[place].reply("yes", user=user))

    @rule(place=places, deed=acts, wish=wishes, users=signers, wait=st.booleans())
    def have_second_thoughts(self, place, deed, wish, users, wait):
        self.mention(place, ANA, wish, wait)
        self.act(place, *deed)
        self.all_has_arrived()
        self.approve(place, users)

    @rule(place=places, late=acts, early=acts, users=signers)
    def overtake_an_event(self, place, late, early, users):
        self.all_has_arrived()
        with self.team.slack.holding_events() as release:
            self.act(place, *late)
        held, self.stops = self.stops, []
        self.act(place, *early)
        self.let_it_work(is_all_in=False)
        self.runner.get_loop().call_soon(release)
        self.run(asyncio.sleep(0))
        self.stops += held
        self.all_has_arrived()
        self.approve(place, users)

    @rule(place=places, user=st.sampled_from([ANA, ADMIN]), wish=st.sampled_from(["note", "both"]))
    def stop_ahead_of_the_request(self, place, user, wish):
        self.overtake_an_event(place, ("mention", ANA, wish), ("stop", user, wish), [ANA, CY, ELI])

    @rule(
        place=places,
        fault=st.sampled_from([HttpStatus(503), TooManyRequests(6)]),
        users=signers,
        deeds=st.lists(acts, min_size=1, max_size=3),
    )
    def go_on_through_an_outage(self, place, fault, users, deeds):
        self.mention(place, ANA, "deploy", wait=True)
        self.kill_and_restart()  # So that nobody is cached.
        slack, before = self.team.slack, len(self.team.slack.calls)
        slack.begin_outage(fault)
        for user, card in product(users, self.threads[place].offering("Approve")):
            self.press(card, "Approve", user)
        for deed in deeds:
            self.act(place, *deed)
        self.all_has_arrived()
        self.say(self.threads[1 - place], DEE, "nothing")
        self.run(slack.until(lambda: "users.info" in [c.method for c in slack.calls[before:]]))
        slack.end_outage()
        self.let_it_work()

    @rule(place=places, before=signers, editor=people, remark=st.booleans(), after=signers)
    def edit_a_card(self, place, before, editor, remark, after):
        self.approve_a_new_card(place, before[:1])
        slack = self.team.slack
        notes = len(slack.ephemerals)
        if cards := self.threads[place].offering("Approve"):
            card = cards[0]
            self.run(self.threads[place].click(card, "Edit", user=editor))
            self.run(slack.until(lambda: slack.modal(editor) or slack.ephemerals[notes:]))
            if slack.modal(editor):
                self.witness.edited(card, job := self.witness.new_job(), editor)
                assert self.run(slack.submit(editor, {"service": job})) == {}
        self.let_it_work()
        if remark:
            self.mention(place, ANA, "repeat", wait=True)
        self.approve(place, after)

    @rule(place=places)
    def lose_a_signer(self, place):
        self.approve_a_new_card(place, [BEN])
        self.release_writes()
        self.let_it_work()
        self.witness.leaves_finance(BEN)
        self.approve(place, [CY])

    @rule(age=st.integers(0, 2), user=people, last=st.booleans(), wait=st.booleans())
    def click(self, age, user, last, wait):
        if not (newest_first := list(self.clickable.values())[::-1]):
            return
        message = newest_first[age % len(newest_first)]
        self.press(message, buttons(message)[:2][-last], user)
        if wait:
            self.let_it_work()

    @rule(place=places, users=signers)
    def approve_a_new_card(self, place, users):
        self.mention(place, ANA, "deploy", wait=True)
        self.approve(place, users)

    def approve(self, place, users):
        for user, card in product(users, self.threads[place].offering("Approve")):
            self.press(card, "Approve", user)
        self.let_it_work()

    @rule(place=places, wish=st.sampled_from(["note", "both", "deploy"]))
    def kill_during_a_write(self, place, wish):
        self.make_writes_slow()
        self.mention(place, ANA, wish, wait=True)
        self.approve(place, [ANA, CY, ELI])
        self.kill_and_restart()

    def press(self, message, label, user):
        if label == "Approve":
            self.witness.approved(message, user)
        elif label == "Continue":
            self.witness.continued()
        assert self.run(self.team.slack.click(user, message, label))
        self.clicks += label != "Stop"

    @rule(which=st.integers(0, 20))
    def redeliver(self, which):
        if said := [each for each in self.witness.said.values() if each.ts and not each.is_changed]:
            one = said[which % len(said)]
            self.run(self.team.slack.redeliver(one.thread.channel, one.ts))

    @rule(place=places, wish=wishes, fault=slack_faults)
    def break_the_next_post(self, place, wish, fault):
        self.team.slack.fail("chat.postMessage", fault)
        self.mention(place, ANA, wish, wait=False)

    @rule(fault=slack_faults)
    def break_the_next_edit(self, fault):
        self.team.slack.fail("response_url", fault)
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

    def let_it_work(self, *, is_all_in=True):
        """Until it has nothing to do right now, apart from any write that is being held."""

        def quiet():
            busy = [kind for (kind,) in self.team.busy_lanes() if kind != "extras"]
            running = self.team.query("SELECT id FROM calls WHERE state = 'running'")
            begun = {effect["key"] for effect in self.team.effects()}
            held = sum(key in begun for (key,) in running) if self.release else 0
            return len(busy) <= held

        self.all_has_arrived()
        self.run(eventually(quiet, timeout=90))
        if is_all_in and not self.release:
            with suppress(TimeoutError):  # A private note may still be on its way.
                self.run(self.team.slack.until(lambda: not self.witness.unanswered()))
            assert self.witness.unanswered() == []

    @invariant()
    def what_ran_was_signed_and_not_stopped_and_ran_once(self):
        self.witness.check_writes()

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
                last = self.say(thread, ANA, "nothing").marker
                self.let_it_work()
                if len(thread.saying("channel")) > answers:
                    break
            heard = next(
                request.text for request in team.model.requests[::-1] if last in request.text
            )
            for said in self.said_in(thread):
                if not (said.is_changed or said.user == GUEST):
                    assert heard.count(said.marker) == 1, said
            latest = {said.ts: said for said in self.said_in(thread) if said.user != GUEST}
            for ts in self.timestamps(thread) & {*latest}:
                assert latest[ts].marker in heard, f"The model never read {latest[ts]}"
        self.run(team.idle())

        posts = [post for thread in self.threads for post in thread.posts]
        marks = [post["metadata"]["event_payload"]["mark"] for post in posts]
        assert len(set(marks)) == len(marks)
        assert {label for post in posts for label in live_buttons(post)} <= OUTCOME_BUTTONS
        assert set(team.slack.statuses.values()) == {"active"}
        settled_by_click = team.query("SELECT count(*) FROM responses")[0][0]
        assert settled_by_click + len(team.slack.ephemerals) >= self.clicks
        runs = self.run(team.runs())
        assert all(run["stop_reason"] for run in runs)
        for answer in filter(None, (run["answer"] for run in runs)):
            assert sum(answer.split()[0] in text_of(post) for post in posts) == 1
        assert "Traceback" not in team.log
        self.witness.check_writes()
        self.nothing_is_invalid_or_pings()


@pytest.mark.quick
def test_one_fixed_walk_breaks_no_promise():
    walk = Promises()
    try:
        walk.start("socket", "ask", "note")
        walk.approve_a_new_card(0, [ANA, BEN, CY])
        walk.edit_a_card(0, [BEN], ANA, True, [CY, ELI])
        walk.stop_ahead_of_the_request(1, ADMIN, "note")
        walk.break_the_next_post(1, "nothing", DropResponse())
        walk.redeliver(0)
        walk.kill_during_a_write(0, "deploy")
        assert len(walk.team.effects("deploy")) == 3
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
