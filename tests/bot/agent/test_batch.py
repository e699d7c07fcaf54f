"""The calls of one reply, on a real database, with no worker, model or Slack."""

import time
from contextlib import closing

import pytest

from sayso import NeedsConfirmation, NeedsInput, tool
from sayso.agent.approval.lookups import Audience
from sayso.agent.approval.requests import CardDraft, Description, raise_cards
from sayso.agent.authorising import LookUp, RequestApproval
from sayso.agent.batch import Batch, Execute
from sayso.agent.definition.definition import Definition
from sayso.agent.execution.executor import Outcome
from sayso.agent.run import lifecycle
from sayso.agent.run.proposals import store_call, validated
from sayso.agent.run.waits import WORDING, Wording, close_wait, open_wait, waiting_for
from sayso.domain.inputs import Message
from sayso.domain.transitions import (
    CallState,
    RunStatus,
    StopReason,
    Transition,
    WaitKind,
    WaitState,
)
from sayso.intake.deadlines import expire
from sayso.settings import load_settings
from sayso.store.engine.database import Database
from sayso.store.maintenance.migrate import upgrade
from sayso.store.tables import Attempt, InboxState
from sayso.store.thread import open_thread
from sayso_tools.contract import Preview
from sayso_tools.python.decorator import tool_of

ANA = "U0ANA"
CONFIG = '[defaults]\ntools = { "*" = "auto", note = "allow", set_flag = "allow" }\n'


@tool(risk="read")
def look(at: str = "") -> None:
    """A read."""


@tool(risk="write")
def note(text: str = "") -> None:
    """A write that runs without a card."""


@tool(risk="write", idempotent=True)
def set_flag() -> None:
    """A write that may be repeated."""


@tool(risk="write")
def deploy() -> None:
    """A write that asks."""


class Bench:
    """One run, inside one transaction."""

    def __init__(self, thread, folder):
        self.thread, self._config = thread, folder / "sayso.toml"
        self.configure(CONFIG)
        lifecycle.start(thread, ANA, "please", "1.0", thread.now)

    def configure(self, config):
        self._config.write_text(config)
        tools = {each.__name__: tool_of(each) for each in (look, note, set_flag, deploy)}
        self.definition = Definition(load_settings(self._config, {}), tools)

    @property
    def batch(self):
        return Batch(self.thread, self.definition)

    def propose(self, name, **arguments):
        return store_call(self.thread, validated(self.definition, name, arguments))

    def advance(self):
        """As the loop does, it raises any cards that are needed and goes on."""
        while isinstance(step := self.batch.advance({}), RequestApproval):
            audience = Audience(can_approve=True, by_dm=[], held_up_by=[])
            words = Description("A call", is_the_tools=False, names={}, failure=None)
            drafts = [CardDraft(*each, words, Preview(), audience) for each in step.calls]
            raise_cards(self.thread, self.definition, drafts)
        return step

    def started(self):
        step = self.advance()
        return [launch.call_id for launch in step.launches] if step else []

    def run(self, result):
        (launch,) = self.advance().launches
        self.batch.record(launch, result)

    def approve(self, call):
        card = self.thread.card_of(call)
        self.thread.respond(card, ANA, WaitState.APPROVED, groups=())
        close_wait(self.thread, card, WaitState.APPROVED, by=ANA)

    def hear(self):
        message = Message(channel="C0OPS", ts=f"{time.time():.6f}", user=ANA, text="wait")
        self.thread.inbox.receive(message.key, message).state = InboxState.HEARD
        self.batch.yield_to_messages()


@pytest.fixture
def bench(database_url, tmp_path):
    with closing(Database(database_url, lease=600)) as database, database.transaction() as tx:
        upgrade(tx)
        yield Bench(open_thread(tx, "C0OPS"), tmp_path)


def test_reads_run_side_by_side_and_writes_alone_in_order(bench):
    calls = [bench.propose(name) for name in ("look", "look", "note", "note", "look")]
    order = []
    while isinstance(step := bench.advance(), Execute):
        order.append([launch.call_id for launch in step.launches])
        for launch in step.launches:
            bench.batch.record(launch, Outcome(CallState.SUCCEEDED, "ok"))
    first, second, *rest = (call.id for call in calls)
    assert order == [[first, second], *([each] for each in rest)]


def test_a_call_is_marked_as_started_before_it_is_handed_out(bench):
    call = bench.propose("note")
    assert bench.started() == [call.id]
    assert call.state is CallState.RUNNING
    assert bench.thread.get(Attempt, (call.id, 1)).revision == 1


def test_a_card_holds_back_its_call_and_those_after_it(bench):
    gated, later = bench.propose("deploy"), bench.propose("look")
    assert bench.started() == []
    assert bench.thread.run.status is RunStatus.WAITING
    assert waiting_for(bench.thread, gated).kind is WaitKind.APPROVAL
    assert waiting_for(bench.thread, later) is None
    bench.approve(gated)
    assert bench.started() == [gated.id]


def test_an_approved_call_is_refused_if_its_tool_has_since_been_turned_off(bench):
    call = bench.propose("deploy")
    bench.advance()
    bench.approve(call)
    bench.configure('[defaults]\ntools = { deploy = "off" }')
    assert bench.started() == []
    assert (call.state, bench.thread.card_of(call).state) == ("refused", "withdrawn")


def test_an_approval_lapses_if_its_signer_may_no_longer_decide(bench):
    call = bench.propose("deploy")
    bench.advance()
    bench.approve(call)
    bench.configure(CONFIG + 'approvers = ["U0BEN"]')
    assert bench.started() == []
    assert (call.revision, waiting_for(bench.thread, call).awaiting) == (2, ["U0BEN"])


def test_terms_that_depend_on_a_group_are_looked_up_first(bench):
    bench.configure(CONFIG + 'approvers = ["S0ONCALL"]')
    call = bench.propose("deploy")
    step = bench.advance()
    assert isinstance(step, LookUp)
    assert [query.call_id for query in step.queries] == [call.id]


def test_a_write_is_skipped_after_one_that_failed_and_a_read_is_not(bench):
    _, write, read = (bench.propose(name) for name in ("note", "set_flag", "look"))
    bench.run(Outcome(CallState.FAILED, "no"))
    assert bench.started() == [read.id]
    assert write.state is CallState.SKIPPED


def test_done_goes_last(bench):
    bench.propose("done", summary="Bye.")
    told, run = bench.propose("tell", text="One more thing."), bench.thread.run
    assert bench.advance() is None
    assert (told.state, run.stop_reason) == (CallState.SUCCEEDED, StopReason.DONE)


@pytest.mark.parametrize(
    ("name", "starts", "outcome"),
    [("note", 1, "unknown"), ("set_flag", 3, "unknown"), ("look", 3, "failed")],
)
def test_a_call_that_was_cut_off_starts_again_only_if_that_is_safe(bench, name, starts, outcome):
    call = bench.propose(name)
    while bench.started():
        bench.batch.recover()
    assert (call.attempts, call.state) == (starts, outcome)


def test_a_card_does_not_outlive_a_call_that_ends_as_unknown(bench):
    call = bench.propose("set_flag")
    bench.started()
    bench.batch.recover()
    bench.configure('[defaults]\ntools = { set_flag = "ask" }')
    assert bench.started() == []
    lifecycle.finish(bench.thread, StopReason.STOPPED)
    assert (call.state, bench.thread.card_of(call).state) == ("unknown", "withdrawn")


def test_a_message_holds_a_call_with_a_card_and_skips_the_rest(bench):
    gated, other = bench.propose("deploy"), bench.propose("note")
    bench.advance()
    bench.hear()
    assert (gated.state, other.state) == (CallState.HELD, CallState.SKIPPED)
    assert bench.thread.card_of(gated).state is WaitState.OPEN


def test_a_message_withdraws_the_models_question(bench):
    call = bench.propose("ask_user", question="Which?")
    assert bench.advance() is bench.advance() is None
    (question,) = bench.thread.waits_of(call)
    bench.hear()
    assert (call.state, question.state) == ("withdrawn", "withdrawn")


@pytest.mark.parametrize(
    ("pause", "kind"),
    [(NeedsInput("Which?"), WaitKind.QUESTION), (NeedsConfirmation("Sure?"), WaitKind.APPROVAL)],
)
def test_a_tool_that_pauses_waits_and_has_had_no_effect(bench, pause, kind):
    call = bench.propose("note")
    bench.run(pause)
    assert bench.started() == []
    assert (waiting_for(bench.thread, call).kind, call.tries) == (kind, 0)


def test_a_tool_cannot_ask_for_ever(bench):
    call = bench.propose("note")
    for _ in range(11):
        assert call.state is CallState.PENDING
        bench.run(NeedsInput("And?"))
        for question in bench.thread.open_waits(call):
            close_wait(bench.thread, question, WaitState.ANSWERED)
    assert call.result == "Failed: It asked more than 10 times."


def test_each_kind_of_wait_that_holds_up_a_call_has_its_wording():
    assert set(WORDING) == set(WaitKind) - {WaitKind.CONTINUE}


class TestAKindOfWaitThatBatchDoesNotKnow:
    """No call ever has a wait of this kind, so it can stand for a new one."""

    @pytest.fixture
    def call(self, bench, monkeypatch):
        monkeypatch.setitem(
            WORDING, WaitKind.CONTINUE, Wording("the tide", "The tide did not turn", Transition.ASK)
        )
        call = bench.propose("note")
        lifecycle.show_progress(bench.thread, "Working")
        open_wait(bench.thread, WaitKind.CONTINUE, call, timeout=60)
        assert bench.started() == []
        return call

    def test_holds_its_call_until_it_closes(self, bench, call):
        assert bench.thread.run.status is RunStatus.WAITING
        assert bench.thread.outbox.notice(f"progress:{call.run_id}") is None
        close_wait(bench.thread, waiting_for(bench.thread, call), WaitState.ANSWERED)
        assert bench.started() == [call.id]

    def test_is_withdrawn_by_a_message(self, bench, call):
        bench.hear()
        assert (call.state, bench.thread.open_waits()) == (CallState.SKIPPED, [])

    def test_expires_in_its_own_words(self, bench, call):
        wait = waiting_for(bench.thread, call)
        expire(bench.thread, by=wait.due_at)
        assert call.result == "Expired, not run: The tide did not turn."
        assert bench.batch.expired_wait() is wait
