"""The calls of one reply: which may run, in what order, and which must wait for a person."""

import time
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import takewhile

from sayso.agent.approval.call_terms import FactsByQuery
from sayso.agent.approval.requests import show_what_waits
from sayso.agent.authorising import OVERTAKEN, Authoriser, LookUp, RequestApproval
from sayso.agent.bulk.advancing import next_call, progress_of
from sayso.agent.bulk.freezing import SelectedRows, freeze
from sayso.agent.bulk.surveying import SurveyRows
from sayso.agent.definition.definition import Definition
from sayso.agent.definition.loop_tools import READERS
from sayso.agent.execution.executor import Launch, Outcome
from sayso.agent.pauses import take_pause
from sayso.agent.run import clients, lifecycle
from sayso.agent.run.asks import askers, asks_behind
from sayso.agent.run.edits import account_of_edits
from sayso.agent.run.jobs import is_awaited, set_aside, start_job
from sayso.agent.run.launches import launch_of
from sayso.agent.run.outcomes import record_outcome
from sayso.agent.run.perform import perform
from sayso.agent.run.releases import take_or_hold
from sayso.agent.run.settle import account_of_steps, deciders, lost_result, settle
from sayso.agent.run.skills import NextStep, take_step
from sayso.agent.run.undoable import must_wait_for_undo, promise_undo
from sayso.agent.run.waits import close_wait, waiting_for, withdraw_waits
from sayso.domain.callbacks import new_token
from sayso.domain.descriptions import people_in
from sayso.domain.events import EventKind
from sayso.domain.transitions import CallState, WaitKind, WaitState, move
from sayso.store import ledger
from sayso.store.tables import Attempt, Call, InboxState, Wait
from sayso.store.thread import ThreadState
from sayso_tools.waits import Pause, Pending

_MAX_ATTEMPTS = 3
_MOMENT = timedelta(seconds=0.5)
_WENT_DOWN = "Sayso went down while it ran."
_HELD = (
    "Held, not run: a new message came first. Read it. If this call is still right, propose it "
    "again unchanged, and its card and any approval stand. Any other action, or `done`, "
    "withdraws it."
)
_KEEPS_THE_EDIT = " Proposing either keeps the edit. To undo it, a person has to edit the card."


@dataclass(frozen=True)
class CatchUpFirst:
    """A call is about to start, and a stop or a correction may have been missed."""


@dataclass(frozen=True)
class Describe:
    """These calls are about to run without a card, and have yet to be put into words."""

    launches: list[Launch]


@dataclass(frozen=True)
class Execute:
    """These calls are marked as started, and run side by side."""

    launches: list[Launch]
    marked_at: float = field(default_factory=time.monotonic)


WhatCame = Outcome | Pause | Pending | NextStep | SelectedRows
"""How running a tool can end."""


class Batch:
    def __init__(self, thread: ThreadState, definition: Definition) -> None:
        self._thread = thread
        self._definition = definition
        self._authoriser = Authoriser(thread, definition)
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
        # Rows that have run make a `for_each` partly done, whatever ended it.
        calls = (c for c in self._calls if c.state is CallState.EXPIRED or c.is_bulk)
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
                settle(self._thread, call, CallState.SKIPPED, OVERTAKEN)

    def advance(
        self, known: FactsByQuery, *, is_behind: bool = False
    ) -> LookUp | SurveyRows | RequestApproval | CatchUpFirst | Describe | Execute | None:
        """Go as far as is possible without I/O. None: all is settled, or a person must act."""
        while self.unfinished:
            call = self.unfinished[0]
            if call.is_action:
                needed = self._authoriser.authorise(self.pending, known)
                if isinstance(needed, RequestApproval) and self._thread.row.client:
                    return needed if clients.prepare_for_card(self._thread, call) else None
                if needed:
                    return needed
            elif call.tool not in READERS and not waiting_for(self._thread, call):
                perform(self._thread, self._definition, call)
            if call not in self.unfinished:
                continue
            if self._thread.row.client and not waiting_for(self._thread, call):
                clients.offer(self._thread, self._definition.settings, call)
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

    def consume(self, known: FactsByQuery) -> LookUp | None:
        """A client is about to act. Its call starts, if it may still do so without more ado."""
        thread, (call,) = self._thread, self.pending
        needed = self._authoriser.authorise([call], known)
        if isinstance(needed, LookUp):
            return needed
        if needed:
            clients.prepare_for_card(thread, call)
        elif (offer := waiting_for(thread, call)) and offer.kind is WaitKind.CONSUMPTION:
            close_wait(thread, offer, WaitState.ANSWERED)
            within = self._definition.settings.clients[thread.row.client or ""].report_within
            self.record(self._start([call]).launches[0], Pending("", timeout=within))
        return None

    def record(self, launch: Launch, outcome: WhatCame) -> None:
        thread, call = self._thread, self._thread.get(Call, launch.call_id)
        if isinstance(outcome, Outcome):
            if shared := take_or_hold(thread, self._definition, call, outcome):
                record_outcome(thread, call, shared)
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
        """Whether it has a card, steps or a link to keep, and need only be proposed again."""
        thread = self._thread
        is_untried = call.is_skill or not call.tries
        wait = waiting_for(thread, call)
        has_begun = call.parent_id or call.is_bulk or thread.steps(call) or thread.card_of(call)
        kind = wait.kind if wait else None
        has_something_to_keep = bool(has_begun) or kind in (WaitKind.SIGN_IN, WaitKind.VISIT)
        return (
            call.is_action
            and has_something_to_keep
            and is_untried
            and kind is not WaitKind.QUESTION
        )

    def _awaits_description(self, call: Call) -> bool:
        if call.is_described or not call.is_action:
            return False
        arguments = self._thread.revision(call).arguments
        tool = self._definition.tools[call.tool]
        return bool(tool.describe or (tool.undo and tool.undo.after) or people_in(arguments))

    def _runs_beside_others(self, call: Call) -> bool:
        """One that adds to a total runs alone, so that the next is judged with it counted."""
        is_alone = call.is_skill or call.is_row or self._authoriser.charges.get(call.id)
        is_plain_read = call.risk == "read" and not is_alone
        return is_plain_read and not waiting_for(self._thread, call)

    def _start(self, calls: list[Call]) -> Execute:
        thread = self._thread
        for call in calls:
            call.state = move(call.state, CallState.RUNNING)
            call.result = ""  # If it was held, the model has been told so.
            call.attempts += 1
            call.is_personal = call.is_action and self._definition.tools[call.tool].is_personal
            call.callback_token = call.callback_token or new_token(call.id)
            if charges := self._authoriser.charges.get(call.id):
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
