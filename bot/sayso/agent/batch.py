"""The calls of one reply: which may run, in what order, and which must wait for a person."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import takewhile

from sayso.agent.approval.call_terms import (
    FactsByQuery,
    fact_query_for,
    facts_for,
    signatures,
    terms_of,
)
from sayso.agent.approval.lookups import FactQuery, Facts
from sayso.agent.approval.requests import (
    approve_by_grant,
    drop_lapsed_signatures,
    follows_failure,
    is_addressed,
    recheck_card,
    revise,
    show_what_waits,
)
from sayso.agent.bulk.advancing import next_call, progress_of, signers_of_rows
from sayso.agent.bulk.freezing import SelectedRows, freeze
from sayso.agent.bulk.surveying import SurveyRows, needs_survey
from sayso.agent.checks.evaluators import FORBIDDEN
from sayso.agent.definition.definition import Definition
from sayso.agent.definition.loop_tools import READERS
from sayso.agent.execution.executor import Launch, Outcome
from sayso.agent.pauses import take_pause
from sayso.agent.run import lifecycle
from sayso.agent.run.asks import askers, asks_behind, has_changed_asks
from sayso.agent.run.edits import account_of_edits, undone_edit
from sayso.agent.run.jobs import is_awaited, set_aside, start_job
from sayso.agent.run.launches import launch_of
from sayso.agent.run.outcomes import record_outcome
from sayso.agent.run.perform import perform
from sayso.agent.run.settle import account_of_steps, deciders, has_begun_rows, lost_result, settle
from sayso.agent.run.skills import NextStep, take_step
from sayso.agent.run.undoable import must_wait_for_undo, promise_undo
from sayso.agent.run.waits import waiting_for, withdraw_waits
from sayso.authority.modes import Gate
from sayso.authority.terms import Terms
from sayso.authority.totals import Charge
from sayso.domain.callbacks import new_token
from sayso.domain.descriptions import people_in
from sayso.domain.events import EventKind
from sayso.domain.notices import Hint
from sayso.domain.transitions import CallState, StopReason, WaitKind, WaitState, move
from sayso.store import ledger
from sayso.store.tables import Attempt, Bulk, Call, InboxState, Origin, Wait
from sayso.store.thread import ThreadState
from sayso_tools.contract import Pause, Pending

_MAX_ATTEMPTS = 3
_MOMENT = timedelta(seconds=0.5)
_WENT_DOWN = "Sayso went down while it ran."
_HELD = (
    "Held, not run: a new message came first. Read it. If this call is still right, propose it "
    "again unchanged, and its card and any approval stand. Any other action, or `done`, "
    "withdraws it."
)
_KEEPS_THE_EDIT = " Proposing either keeps the edit. To undo it, a person has to edit the card."
_OVERTAKEN = "A new message came first."
_REDEFINED = (
    "The tool's definition has changed. Read it again, and make a new call if this is still wanted."
)
_UPDATED = "The tool was updated in the meantime. Ask again if you still want this."


@dataclass(frozen=True)
class LookUp:
    """The terms of some calls depend on facts that are not to hand."""

    queries: list[FactQuery]


@dataclass(frozen=True)
class CatchUpFirst:
    """A call is about to start, and a stop or a correction may have been missed."""


@dataclass(frozen=True)
class RequestApproval:
    """These calls need cards, or their cards have new approvers."""

    calls: list[tuple[Launch, Terms]]


@dataclass(frozen=True)
class Describe:
    """These calls are about to run without a card, and have yet to be put into words."""

    launches: list[Launch]


@dataclass(frozen=True)
class Execute:
    """These calls are marked as started, and run side by side."""

    launches: list[Launch]
    marked_at: float = field(default_factory=time.monotonic)


Ending = Outcome | Pause | Pending | NextStep | SelectedRows
"""How running a tool can end."""


class Batch:
    def __init__(self, thread: ThreadState, definition: Definition) -> None:
        self._thread = thread
        self._definition = definition
        self._charges: dict[str, Sequence[Charge]] = {}
        """By call, what it adds to the totals, as judged in this transaction."""
        # `done` goes last, so that it cuts off nothing else that the reply had to say.
        # A skill goes on only after its step.
        self._calls = sorted(
            thread.batch(), key=lambda call: (call.tool == "done", call.position, call.is_skill)
        )

    @property
    def pending(self) -> list[Call]:
        return [call for call in self._calls if call.state is CallState.PENDING]

    @property
    def unfinished(self) -> list[Call]:
        """Those that are pending, and the jobs that the run waits for."""
        return [call for call in self._calls if call.state is CallState.PENDING or is_awaited(call)]

    def expired_wait(self) -> Wait | None:
        """The one whose expiry has ended a call of this run, if any has."""
        thread = self._thread
        calls = (c for c in self._calls if c.state is CallState.EXPIRED)
        waits = (w for c in calls if c.run_id == thread.run.id for w in thread.waits_of(c))
        return next((wait for wait in waits if wait.state is WaitState.EXPIRED), None)

    def recover(self) -> None:
        """A pass never begins while the loop has a call running, so any such call was cut off."""
        for call in self._calls:
            if call.state is CallState.RUNNING:
                tool = self._definition.tools.get(call.tool)
                repeatable = not call.is_write or (tool is not None and tool.idempotent)
                if repeatable and call.tries < _MAX_ATTEMPTS:
                    call.state = move(call.state, CallState.PENDING)
                    withdraw_waits(self._thread, call, _WENT_DOWN)
                else:
                    settle(self._thread, call, lost_result(call), _WENT_DOWN)

    def yield_to_messages(self) -> None:
        if not self._thread.inbox.has(InboxState.HEARD):
            return
        for call in filter(is_awaited, self._calls):
            set_aside(self._thread, call)
        for call in self.pending:
            if self._is_retrying(call):
                continue
            if self._can_be_held(call):
                call.state, call.result = move(call.state, CallState.HELD), _HELD
                if edits := account_of_edits(self._thread, call):
                    call.result += edits + _KEEPS_THE_EDIT
                call.result += account_of_steps(self._thread, call)
            elif call.state is CallState.PENDING:
                settle(self._thread, call, CallState.SKIPPED, _OVERTAKEN)

    def advance(
        self, known: FactsByQuery, *, is_behind: bool = False
    ) -> LookUp | SurveyRows | RequestApproval | CatchUpFirst | Describe | Execute | None:
        """Go as far as is possible without I/O. None: all is settled, or a person must act."""
        while self.unfinished:
            call = self.unfinished[0]
            if call.is_action:
                if needed := self._authorise_all(known):
                    return needed
            elif call.tool not in READERS and not waiting_for(self._thread, call):
                perform(self._thread, self._definition, call)
            if call not in self.unfinished:
                continue
            if wait := waiting_for(self._thread, call):
                lifecycle.pause(self._thread, wait)
                show_what_waits(self._thread)
                return None
            if is_behind:
                return CatchUpFirst()
            if call.is_bulk:
                row = next_call(self._thread, self._definition, call)
                self._calls[:0] = [row] if row else []
                continue
            starting = [*takewhile(self._runs_beside_others, self.unfinished)] or [call]
            if wordless := [*filter(self._awaits_description, starting)]:
                return Describe([*map(self._launch, wordless)])
            if must_wait_for_undo(self._thread, call):
                self._thread.run.retry_at = self._thread.now + _MOMENT
                return None
            return self._start(starting)
        return None

    def record(self, launch: Launch, outcome: Ending) -> None:
        thread, call = self._thread, self._thread.get(Call, launch.call_id)
        if isinstance(outcome, Outcome):
            record_outcome(thread, call, outcome)
        elif isinstance(outcome, Pending):
            is_polled = launch.tool.poll is not None
            start_job(thread, call, outcome, self._definition.redactor, is_polled=is_polled)
        elif isinstance(outcome, SelectedRows):
            freeze(thread, self._definition, call, outcome)
        elif isinstance(outcome, NextStep):
            take_step(thread, call, outcome)
        else:
            take_pause(thread, self._definition, call, outcome)

    def _is_retrying(self, call: Call) -> bool:
        """Whether it is a write that was cut off, whose outcome only its retry can make known."""
        calls = [call, *self._thread.steps(call)]
        return any(
            each.is_write and each.tries and each.state is CallState.PENDING for each in calls
        )

    def _can_be_held(self, call: Call) -> bool:
        """Whether it has a card or steps to keep, and needs nothing but to be proposed again."""
        thread = self._thread
        is_under_way = call.parent_id or call.is_bulk or thread.steps(call) or thread.card_of(call)
        is_untried = call.is_skill or not call.tries
        wait = waiting_for(thread, call)
        waits_for_more = wait is not None and wait.kind is WaitKind.QUESTION
        return call.is_action and bool(is_under_way) and is_untried and not waits_for_more

    def _authorise_all(self, known: FactsByQuery) -> LookUp | SurveyRows | RequestApproval | None:
        """After None, each pending action either may run or has an open card."""
        thread, settings = self._thread, self._definition.settings
        # A row comes after its `for_each`, on whose signatures it rests.
        actions = sorted((c for c in self.pending if c.is_action), key=lambda call: call.is_row)
        if barred := next(filter(self._is_forbidden, actions), None):
            settle(thread, barred, CallState.REFUSED, FORBIDDEN)
            lifecycle.finish(thread, StopReason.POLICY, detail=FORBIDDEN)
            return None
        for call in actions:
            if call.is_bulk and needs_survey(thread, self._definition, call):
                return SurveyRows(call.id)
        queries = [fact_query_for(thread, settings, call) for call in actions]
        facts = [each for query in queries if (each := facts_for(query, known))]
        if len(facts) < len(queries):
            return LookUp([query for query in queries if query.needs_look_up])
        for call, query in zip(actions, queries, strict=True):
            if call.is_bulk and query.may_have_left and has_begun_rows(thread, call):
                thread.get(Bulk, call.id).people_checked_at = thread.now
        needs = [
            (call, self._authorise(call, its)) for call, its in zip(actions, facts, strict=True)
        ]
        unasked = [(call, terms) for call, terms in needs if terms]
        if unasked and thread.inbox.has(InboxState.HEARD):  # A retry that can no longer just run.
            for call, _ in unasked:
                if call.state is CallState.PENDING:
                    settle(thread, call, CallState.SKIPPED, _OVERTAKEN)
        elif unasked:
            launches = [(self._launch(call), terms) for call, terms in unasked]
            return RequestApproval(launches)
        return None

    def _is_forbidden(self, call: Call) -> bool:
        """No evaluator has seen a skill's step, a keyword's call, an edit or a server's default."""
        thread = self._thread
        return thread.run.origin is not Origin.TIMED_UNDO and self._definition.forbids(
            thread.channel, call.tool, thread.revision(call).arguments
        )

    def _authorise(self, call: Call, facts: Facts) -> Terms | None:
        """Hold an action to its terms as they are now. Returns them if a card has to go out."""
        if call.state is not CallState.PENDING:
            return None
        thread, fingerprint = self._thread, self._thread.revision(call).fingerprint
        terms, card = terms_of(thread, self._definition, call, facts), thread.card_of(call)
        self._note(call, terms)
        if card and terms.gate is not Gate.REFUSE:
            drop_lapsed_signatures(thread, card, terms, facts)
        has_grant = terms.grantable and thread.has_grant(call.requesters[0], call.tool, fingerprint)
        has_grant = has_grant and not undone_edit(thread, call)  # That warning has to be read.
        is_revoked = bool(call.granted_by) and not has_grant
        # A card outlives what others say under it, which would make them requesters of a new call.
        is_unquestioned = {*thread.run.requesters} <= {*call.requesters}
        if is_revoked or not card:
            call.granted_by = None
        if terms.gate is Gate.REFUSE:
            if (editor := thread.revision(call).editor) and not card:
                why = (
                    f"Your edit ended the request, since it is against the policy. {terms.refusal}"
                )
                thread.outbox.send(Hint(to=editor, text=why, people=[]), thread.run.thread_ts)
            settle(thread, call, CallState.REFUSED, terms.in_full, reason=terms.refusal)
        elif self._definition.tools[call.tool].fingerprint != fingerprint:
            settle(thread, call, CallState.REFUSED, _REDEFINED, reason=_UPDATED)
        elif has_begun_rows(thread, call) or (
            call.is_row and not thread.revision(call).confirmation
        ):
            self._hold_to_signatures(call, terms)
        elif card and not call.tries and has_changed_asks(thread, call):
            call.asks, confirmation = len(thread.run.asks), thread.revision(call).confirmation
            revise(thread, call, "A message that it quotes has changed.", confirmation=confirmation)
            return terms
        elif card and card.state is WaitState.OPEN and has_grant and is_unquestioned:
            approve_by_grant(thread, card, call, (facts.requesters or [])[0].signature)
        elif card and card.state is WaitState.OPEN:
            recheck_card(thread, card, terms)
            if card.state is WaitState.OPEN and not is_addressed(card, terms):
                return terms
        elif card:
            is_approved = card.state is WaitState.APPROVED and not is_revoked
            if not (is_approved and terms.approvers.are_satisfied_by(signatures(thread, card))):
                confirmation = thread.revision(call).confirmation
                why = (
                    "Its standing approval was revoked."
                    if is_revoked
                    else "Its approvers have changed."
                )
                revise(thread, call, why, confirmation=confirmation)
                return terms
        elif follows_failure(thread, call):
            settle(thread, call, CallState.SKIPPED, "An earlier change did not succeed.")
        elif terms.gate is Gate.ASK:
            if not has_grant:
                return terms
            call.granted_by = call.requesters[0]
        return None

    def _hold_to_signatures(self, call: Call, terms: Terms) -> None:
        """Rows have had their one card. What it no longer covers does not run."""
        thread = self._thread
        signers = signers_of_rows(thread, thread.get(Call, call.parent_id or call.id))
        if terms.gate is Gate.ASK and not terms.approvers.are_satisfied_by(signers):
            why = f"It now needs an approval that it lacks. {terms.grounds().rule_in_words}"
            settle(thread, call, CallState.SKIPPED, why.strip())
        elif call.is_bulk and has_changed_asks(thread, call):
            settle(thread, call, CallState.SKIPPED, "A message that led to it has changed.")

    def _note(self, call: Call, terms: Terms) -> None:
        self._charges[call.id] = terms.charges
        grounds = terms.grounds(self._definition.settings.digest).model_dump(mode="json")
        if grounds != call.grounds:
            call.grounds, call.judged_at = grounds, self._thread.now

    def _awaits_description(self, call: Call) -> bool:
        if call.is_described or not call.is_action:
            return False
        arguments = self._thread.revision(call).arguments
        tool = self._definition.tools[call.tool]
        return bool(tool.describe or (tool.undo and tool.undo.after) or people_in(arguments))

    def _runs_beside_others(self, call: Call) -> bool:
        """One that adds to a total runs alone, so that the next is judged with it counted."""
        is_alone = call.is_skill or call.is_row or self._charges.get(call.id)
        is_plain_read = call.risk == "read" and not is_alone
        return is_plain_read and not waiting_for(self._thread, call)

    def _start(self, calls: list[Call]) -> Execute:
        thread = self._thread
        for call in calls:
            call.state = move(call.state, CallState.RUNNING)
            call.attempts += 1
            call.callback_token = call.callback_token or new_token(call.id)
            if charges := self._charges.get(call.id):
                ledger.enter(thread.tx, call, charges)
            if call.lasts:
                promise_undo(thread, call, deciders(thread, call))
            if card := thread.card_of(call) if call.is_action else None:
                thread.outbox.amend(card.id, waits_for=None)
            if call.is_action and call.attempts == 1:
                thread.run.actions += 1
            thread.add(
                Attempt(
                    call_id=call.id,
                    number=call.attempts,
                    revision=call.revision,
                    started_at=thread.now,
                )
            )
            if call.is_skill and call.pauses:
                continue  # It is only going on after a step.
            thread.log_event(
                EventKind.CALL_STARTED,
                call=call,
                line=call.line,
                attempt=call.attempts,
                revision=call.revision,
                arguments=thread.revision(call).arguments,
                answers=call.answers,
                requesters=call.requesters,
                messages=[ask.ts for ask in asks_behind(thread, call) if ask.ts],
                asked_by=askers(thread, call),
                acts_for=thread.run.starter,
                approvers=deciders(thread, call),
                granted_by=call.granted_by,
                grounds=call.grounds,
            )
        thread.run.retry_at = None
        lifecycle.work(thread)
        # This stays true while the model reads the results, so they cost no further edit.
        lines = (progress_of(thread, call) if call.is_row else call.line for call in calls)
        lifecycle.show_progress(thread, "; ".join(dict.fromkeys(lines)))
        return Execute([self._launch(call) for call in calls])

    def _launch(self, call: Call) -> Launch:
        return launch_of(self._thread, self._definition, call)
