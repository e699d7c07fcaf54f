"""`explain`, `diff` and the loop agree, over generated configs and histories."""

import json
import random
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from sayso import tool
from sayso.agent.approval.lookups import Audience, FactFinder
from sayso.agent.approval.requests import CardDraft, Description, raise_cards
from sayso.agent.authorising import LookUp, RequestApproval
from sayso.agent.batch import Batch, Execute
from sayso.agent.definition.definition import Definition
from sayso.agent.execution.executor import Outcome
from sayso.agent.run import lifecycle
from sayso.agent.run.proposals import store_call, validated
from sayso.agent.run.settle import settle
from sayso.agent.run.waits import close_wait
from sayso.domain.directory import Person
from sayso.domain.inputs import Message
from sayso.domain.transitions import CallState, WaitState
from sayso.facade import explanations
from sayso.facade.conversations import FrontDoor
from sayso.facade.explanations import ImaginedCall
from sayso.settings import Changes, load_settings
from sayso.settings.toolbox import overridden
from sayso.store.engine.connections import Connections
from sayso.store.engine.database import Database
from sayso.store.maintenance.migrate import upgrade
from sayso.store.tables import Call, ChannelChange, Grant, InboxState
from sayso.store.thread import ThreadState, open_thread
from sayso_tools.contract import Preview
from sayso_tools.python.decorator import tool_of
from tests.support.team import ADMIN, ANA, BEN, DEV, OPS

START = datetime(2026, 3, 1, tzinfo=UTC)
STAFF, DM = "S0STAFF", "D0ANA"
MODES = ["ask", "auto", "guarded", "guarded", "allow", "allow", "allow"]
CONDITIONS = [
    "totals.paid > 300",
    "totals.paid > 500.1",
    "totals.calls > 3",
    "totals.calls > 1 && !user.is_admin",
    "args.amount > 150",
    "thread.exposed",
    "origin.to != 'person'",
    "channel.is_dm",
    "args.missing > 1",
]


@tool(risk="read")
def read() -> None:
    """Its result names someone."""


@tool(risk="write", targets=["to"])
def pay(to: str, amount: Decimal = Decimal(100)) -> None:
    """A write."""


@tool(risk="destructive")
def pay_off(to: str, amount: float = 0.1) -> None:
    """One that cannot be undone."""


class Staff:
    async def person(self, user, *, fresh=False):
        return Person(user, user, is_admin=user == ADMIN)

    async def people_in(self, group, *, fresh=False):
        return [ANA, ADMIN]


def some_config(rng):
    def table(name, **values):
        return [name, *(f"{k} = {json.dumps(v)}" for k, v in values.items() if v is not None)]

    def either(*values):
        return rng.choice(values)

    per, window = either("args.to", "user.id", "channel.id", None), either("1h", "5h", "2d")
    lines = table(
        "[totals.paid]", tool=either("pay", "pay*"), sum="args.amount", per=per, window=window
    )
    lines += table("[totals.calls]", tool="pay*", per=either("user.id", None), window="3h")
    lines += table("[tools.override.read]", trusted=either(False, False, True))
    lines += table("[tools.override.pay]", targets=either(["to"], ["to"], []))
    lines += table("[ceiling.pay_off]", mode=either("allow", "allow", "ask"))
    lines += table("[defaults.tools]", read="allow", pay=either(*MODES), pay_off=either(*MODES))
    lines += table(f"[channels.{DEV}.tools]", pay=either(*MODES))
    for _ in range(rng.randint(1, 4)):
        lines += table(
            f"[[{either('defaults', 'defaults', 'dms', f'channels.{DEV}')}.rules]]",
            tool=either("pay", "pay*"),
            when=rng.choices(CONDITIONS, [4, 4, 4, 4, 2, 2, 2, 1, 0.3])[0],
            mode=either("off", "off", "ask", "ask", "guarded", "allow"),
            approvers=either(None, [BEN], [BEN, ADMIN]),
            users=either(None, None, None, [STAFF]),
            shadow=rng.random() < 0.25,
        )
    return "\n".join(lines)


@dataclass(frozen=True)
class Errand:
    """One thread: someone asks, the model may read, and it makes one call."""

    minutes_later: int
    person: str
    channel: str
    tool: str
    arguments: dict
    reads: bool
    origin: str
    has_granted: bool
    is_approved: bool
    ending: CallState
    is_slow: bool
    """It is still running during the next errand."""


def some_errand(rng):
    reads, amount = rng.random() < 0.5, rng.choice([{}, {"amount": 99.9}, {"amount": 200.1}])
    return Errand(
        minutes_later=rng.choice([0, 0, 20, 60, 170]),
        person=rng.choice([ANA, ANA, BEN, ADMIN]),
        channel=rng.choice([OPS, OPS, DEV, DM]),
        tool=rng.choice(["pay", "pay", "pay", "pay_off"]),
        arguments={"to": rng.choice(["maya@a.example", "eve@b.example"]), **amount},
        reads=reads,
        origin=rng.choice(["person", "model", *(["result"] if reads else [])]),
        has_granted=rng.random() < 0.2,
        is_approved=rng.random() < 0.6,
        ending=rng.choice([*[CallState.SUCCEEDED] * 3, CallState.FAILED, CallState.UNKNOWN]),
        is_slow=rng.random() < 0.4,
    )


class Clock:
    """Each transaction begins a moment after the last."""

    def __init__(self, monkeypatch):
        self.now, begin = START, Connections.begin

        def tick(connections):
            self.now += timedelta(milliseconds=1)
            return begin(connections)[0], self.now

        monkeypatch.setattr(Connections, "begin", tick)


class Server:
    """The loop's own steps, one transaction each, with nobody waiting for Slack or a model."""

    def __init__(self, database, definition, clock, changes):
        self.database, self.definition, self.clock = database, definition, clock
        self.door = FrontDoor(database, definition.redactor)
        self._running = []
        with database.transaction() as tx:
            upgrade(tx)
            by = {"changed_by": ADMIN, "changed_at": tx.now}
            tx.add(ChannelChange(channel=OPS, changes=changes.model_dump(mode="json"), **by))

    def step(self, thread_id, operation):
        with self.database.transaction() as tx:
            return operation(ThreadState(tx, thread_id))

    async def play(self, errand):
        """Returns the call as explained afterwards, having checked that against what was seen."""
        self.clock.now += timedelta(minutes=errand.minutes_later)
        thread, to = self._open(errand), errand.arguments["to"]
        if errand.reads:
            self._propose(thread, "read", {})
            (launch,) = (await self._advance(thread)).launches
            self._finish(
                thread, launch, CallState.SUCCEEDED, to if errand.origin == "result" else ""
            )
        forecast = await self._forecast(errand)
        call_id = self._propose(thread, errand.tool, errand.arguments)
        step = await self._advance(thread)
        card = self.step(thread, lambda it: it.card_of(it.get(Call, call_id)))
        assert forecast.decision == ("ask" if card else "run" if step else "refuse")
        assert forecast.approvers == (card.awaiting if card else [])
        if card:
            self.step(thread, lambda it: self._decide(it, it.get(Call, call_id), errand))
            step = await self._advance(thread)
            assert bool(step) == errand.is_approved
        ending = [(thread, step.launches[0], errand.ending)] if step else []
        self.finish()
        self._running = ending
        if not errand.is_slow:
            self.finish()
        past = await explanations.past_call(self.door, call_id)
        assert past.ruling == forecast.model_copy(update={"fault": None})
        return past, bool(step)

    def finish(self):
        while self._running:
            self._finish(*self._running.pop())

    def _open(self, errand):
        words = errand.arguments["to"] if errand.origin == "person" else "please"
        with self.database.transaction() as tx:
            thread, ts = open_thread(tx, errand.channel), f"{tx.now.timestamp():.6f}"
            message = Message(channel=errand.channel, ts=ts, user=errand.person, text=words)
            item = thread.inbox.receive(message.key, message)
            item.words, item.state = words, InboxState.CLOSED
            lifecycle.start(thread, errand.person, words, ts, tx.now)
            if errand.has_granted:
                scope = {"holder": errand.person, "channel": errand.channel, "tool": "pay"}
                term = {"given_at": tx.now, "expires_at": tx.now + timedelta(minutes=250)}
                tx.add(Grant(**scope, **term, fingerprint=self.definition.tools["pay"].fingerprint))
            return thread.id

    async def _forecast(self, errand):
        definition = self.definition
        is_exposed = errand.reads and not definition.tools["read"].trusted
        origins = {"to": errand.origin, "amount": "model"}
        call = ImaginedCall(
            errand.channel, errand.tool, errand.arguments, errand.person, is_exposed, origins
        )
        found = explanations.explain_imagined(
            definition, self.door, Staff(), call, definition.tools
        )
        return (await found).ruling

    def _propose(self, thread, name, arguments):
        proposal = validated(self.definition, name, arguments)
        return self.step(thread, lambda it: store_call(it, proposal).id)

    async def _advance(self, thread):
        known, finder = {}, FactFinder(self.definition, Staff())

        def advance(it):
            while isinstance(step := Batch(it, self.definition).advance(known), RequestApproval):
                audience = Audience(can_approve=True, by_dm=[], held_up_by=[])
                words = Description("A call", is_the_tools=False, names={}, failure=None)
                drafts = [CardDraft(*each, words, Preview(), audience) for each in step.calls]
                raise_cards(it, self.definition, drafts)
            return step

        while isinstance(step := self.step(thread, advance), LookUp):
            known |= {query: await finder.facts(query) for query in step.queries}
        assert step is None or isinstance(step, Execute)
        return step

    def _decide(self, thread, call, errand):
        card = thread.card_of(call)
        signer, choice = (
            card.awaiting[0],
            WaitState.APPROVED if errand.is_approved else WaitState.DENIED,
        )
        thread.respond(card, signer, choice, groups=())
        close_wait(thread, card, choice, by=signer)
        if errand.is_approved:
            lifecycle.work(thread)
        else:
            settle(thread, call, CallState.DENIED, "No.")

    def _finish(self, thread, launch, state, text=""):
        self.step(
            thread, lambda it: Batch(it, self.definition).record(launch, Outcome(state, text))
        )


def defined(folder, config):
    (folder / "sayso.toml").write_text(config)
    settings = load_settings(folder / "sayso.toml", {})
    tools = (overridden(settings, tool_of(each)) for each in (read, pay, pay_off))
    return Definition(settings, {each.name: each for each in tools})


MORE_SEEDS = [pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 30)]


@pytest.mark.parametrize("seed", [*range(4), *MORE_SEEDS])
async def test_explain_diff_and_the_loop_agree(seed, database_url, tmp_path, monkeypatch):
    rng, clock = random.Random(seed), Clock(monkeypatch)
    old, new = (defined(tmp_path, some_config(rng)) for _ in range(2))
    changes = Changes(tools=rng.choice([{}, {}, {"pay": "ask"}, {"pay": "allow"}]))
    errands = [some_errand(rng) for _ in range(14)]
    with closing(Database(database_url, lease=600)) as database:
        server = Server(database, old, clock, changes)
        played = [await server.play(errand) for errand in errands]
        server.finish()
        same = await explanations.replay(old, server.door, Staff(), START)
        other = await explanations.replay(new, server.door, Staff(), START)
    assert same.reversals == [] and not same.left_out
    assert same.compared == len(errands) + sum(errand.reads for errand in errands)
    assert same.shadowed == sum(bool(past.ruling.shadow) for past, _ in played)

    # What the diff foretold is what the loop does under the new file, if people decide as before.
    foretold = {each.call.call_id: each.after for each in other.reversals}
    with closing(Database(f"sqlite:///{tmp_path}/again.db", lease=600)) as database:
        server = Server(database, new, clock, changes)
        for errand, (before, ran) in zip(errands, played, strict=True):
            ending = errand.ending if ran else CallState.SUCCEEDED
            after, _ = await server.play(replace(errand, is_approved=ran, ending=ending))
            if before.call_id in foretold:
                assert (
                    foretold.pop(before.call_id).model_copy(update={"fault": None}) == after.ruling
                )
            else:
                assert not after.ruling.differs_from(before.ruling)
    assert foretold == {}
