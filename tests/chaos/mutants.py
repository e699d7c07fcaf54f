"""Each safeguard, how to take it out of a replica, and a small storm that must then notice."""

import dis
import inspect
import pkgutil
import textwrap
from dataclasses import dataclass, replace
from types import CodeType

from tests.chaos.plan import Plan

_CALM = Plan(
    threads=9, kills=0, freezes=0, restarts=0, outages=0, drops=0, ambushes=0, flakiness=0,
    delays=0, lease=2, patience=20,
)  # fmt: skip


@dataclass(frozen=True)
class Mutant:
    """Calling it changes one function, in this process only."""

    function: str
    anchor: str
    stand_in: str
    signs: str
    """The violation that counts as catching it. Several have commas between."""
    plan: Plan

    def __call__(self):
        self._original().__code__ = self.compiled()

    def compiled(self):
        function = self._original()
        source = textwrap.dedent(inspect.getsource(function))
        assert source.count(self.anchor) == 1, f"{self.function} has lost {self.anchor!r}"
        module = compile(source.replace(self.anchor, self.stand_in), "<mutant>", "exec")
        codes = (each for each in module.co_consts if isinstance(each, CodeType))
        code = next(code for code in codes if code.co_name == function.__name__)
        used = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
        unknown = used - {*function.__globals__, *function.__builtins__}
        assert not unknown, f"{self.function} has lost {unknown}"
        return code

    def _original(self):
        return inspect.unwrap(pkgutil.resolve_name(self.function))


def _storm(kinds, **changes):
    return replace(_CALM, kinds=kinds, **changes)


_CUT_OFF = "repeatable = not call.is_write"
MUTANTS = {
    "started-mark": Mutant(
        "sayso.agent.batch:Batch.recover",
        _CUT_OFF,
        "repeatable = True",
        "action repeated",
        _storm("Note", threads=12, kills=3, at_once=4),
    ),
    "fencing": Mutant(
        "sayso.store.lanes.leases:Lease._open",
        "raise LeaseLost",
        "pass",
        "action repeated,input repeated,invalid model request,message left twice",
        _storm("Note,Approve", threads=30, freezes=5, at_once=15, patience=15),
    ),
    "look-before-reposting": Mutant(
        "sayso_handlers.slack.outbound.duplicates:Posted._by_mark",
        "return marked",
        "return defaultdict(list)",
        "message left twice",
        _storm("Chat", threads=20, flakiness=5),
    ),
    "second-look": Mutant(
        "sayso.runtime.outbox:DeliveryQueue._plan_second_look",
        "if delivery.in_doubt and",
        "if False and",
        "message left twice",
        _storm("Chat", threads=10, delays=0.5),
    ),
    "cannot-tell-yet": Mutant(
        "sayso.intake.reader:_unless_given_up",
        "isinstance(error, CannotTellYet) and unread.may_wait",
        "False",
        "input lost",
        _storm("Chat", threads=6, outages=1, longest_outage=7, patience=15),
    ),
    "unread-stop": Mutant(
        "sayso.agent.loop:Loop.next_step",
        "not thread.inbox.has(InboxState.UNREAD)",
        "True",
        "started after a stop",
        _storm("StopMidThought"),
    ),
    "who-may-sign": Mutant(
        "sayso.authority.signing:Signature.is_among",
        "return any(",
        "return True or any(",
        "no approval",
        _storm("Deny", threads=6),
    ),
    "lapsed-signature": Mutant(
        "sayso.agent.approval.requests:drop_lapsed_signatures",
        "in signatures(thread, card):",
        "in ():",
        "no approval",
        _storm("Quorum", threads=4),
    ),
    "total-lock": Mutant(
        "sayso.store.ledger:hold",
        'tx.lock("ledger")',
        "pass",
        "total passed",
        _storm("Refund", threads=24, at_once=6),
    ),
    "callback-once": Mutant(
        "sayso.facade.callbacks:take_callback",
        "call.callback is None and ",
        "",
        "callback taken twice",
        _storm("CalledBack"),
    ),
    "undo-timer": Mutant(
        "sayso.agent.undoing:tend",
        "undo.next_at <= thread.now:",
        "undo.next_at <= thread.now:\n        return None\n    if False:",
        "undo missed",
        _storm("TimedUndo", threads=3, patience=12),
    ),
    "undo-once": Mutant(
        "sayso.agent.undoing:_may_retry",
        "return not is_in_doubt",
        "return True",
        "undo repeated",
        _storm("TimedUndo", threads=3, ambushes=1),
    ),
    "try-again-once": Mutant(
        "sayso.intake.undo_clicks:take_undo_click",
        "click.failures != undo.failures",
        "False",
        "undo repeated",
        _storm("TimedUndo", threads=3, ambushes=1),
    ),
    "row-started-mark": Mutant(
        "sayso.agent.batch:Batch.recover",
        _CUT_OFF,
        f"{_CUT_OFF} or call.is_row",
        "row repeated",
        _storm("Rows", threads=1, ambushes=1, patience=40),
    ),
    "consume-once": Mutant(
        "sayso.facade.client_requests:consume",
        "consumer == request.consumer",
        "request.consumer",
        "consumed twice",
        _storm("Outside", threads=4),
    ),
    "private-delivery": Mutant(
        "sayso.agent.run.outcomes:send_private_part",
        "None, channel=run.starter)",
        "run.thread_ts)",
        "private text shown",
        _storm("Password", threads=3),
    ),
    "whose-link": Mutant(
        "sayso.facade.connections:ConnectionDesk.begin",
        "awaited.owner != owner",
        "False",
        "wrong person",
        _storm("SignIn", threads=1),
    ),
}
