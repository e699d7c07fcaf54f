"""The calls of one reply: which may run, in what order, and which must wait for a person."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from sayso.agent import runs
from sayso.agent.approvals import panel_for, signatures
from sayso.agent.definition import Definition
from sayso.agent.executor import Job, Outcome
from sayso.agent.outcomes import lost_result, settle
from sayso.agent.waits import open_wait
from sayso.authority.modes import Gate, gate
from sayso.notices import ApprovalRequest, Finding, Question
from sayso.store.tables import Attempt, Call, InboxState
from sayso.store.thread import ThreadState
from sayso.transitions import (
    UNSETTLED,
    CallState,
    StopReason,
    Transition,
    WaitKind,
    WaitState,
    move,
)
from sayso_tools.contract import Preview, ToolContext

_MAX_ATTEMPTS = 3
_HELD = (
    "Held, not run: a new message came first. Read it. If this call is still right, propose it "
    "again unchanged, and its card and any approval stand. Any other action, or `done`, "
    "withdraws it."
)


@dataclass(frozen=True)
class Confirm:
    """These calls need cards."""

    jobs: list[Job]


@dataclass(frozen=True)
class Execute:
    """These calls are marked as started, and run side by side."""

    jobs: list[Job]


class Batch:
    def __init__(self, thread: ThreadState, definition: Definition) -> None:
        self._thread = thread
        self._definition = definition
        # `done` goes last, so that it cuts off nothing else that the reply had to say.
        self._calls = sorted(thread.batch(), key=lambda call: call.tool == "done")

    @property
    def pending(self) -> list[Call]:
        return [call for call in self._calls if call.state is CallState.PENDING]

    def recover(self) -> None:
        """A pass never begins while the loop has a call running, so any such call was cut off."""
        for call in self._calls:
            if call.state is CallState.RUNNING:
                tool = self._definition.tools.get(call.tool)
                repeatable = not call.is_write or (tool is not None and tool.idempotent)
                if repeatable and call.attempts < _MAX_ATTEMPTS:
                    call.state = move(call.state, CallState.PENDING)
                else:
                    settle(self._thread, call, lost_result(call), "Sayso went down while it ran.")

    def yield_to_messages(self) -> None:
        if not self._thread.inbox(InboxState.HEARD, limit=1):
            return
        for call in self.pending:
            if call.is_action and not call.attempts and self._thread.wait_for(call):
                call.state, call.result = move(call.state, CallState.HELD), _HELD
            else:
                settle(self._thread, call, CallState.SKIPPED, "A new message came first.")

    def advance(self) -> Confirm | Execute | None:
        """Go as far as is possible without I/O. None: all is settled, or a person must act."""
        while self.pending:
            call = self.pending[0]
            if not call.is_action:
                self._perform(call)
                if call.state is CallState.PENDING:
                    runs.pause(self._thread, Transition.ASK)
                    return None
                continue
            if unasked := self._authorise():
                return Confirm([self._job(call) for call in unasked])
            if call.state is not CallState.PENDING:
                continue
            if not self._is_cleared(call):
                runs.pause(self._thread, Transition.CONFIRM)
                return None
            reads = takewhile(lambda c: c.risk == "read" and self._is_cleared(c), self.pending)
            return self._start(list(reads) or [call])
        return None

    def raise_cards(self, previews: Sequence[tuple[Job, Preview | Outcome | None]]) -> None:
        thread, run = self._thread, self._thread.run
        if thread.inbox(InboxState.UNREAD, InboxState.HEARD, limit=1):
            return  # The next pass takes it in, and comes back here if the calls still stand.
        bases: set[str] = set()
        for job, preview in previews:
            call = thread.get(Call, job.call_id)
            if isinstance(preview, Outcome):
                settle(thread, call, preview.state, preview.text)
                continue
            if self._follows_failure(call):
                continue
            shown = preview or Preview(call.line)
            if shown.basis and shown.basis in bases:  # Its diff would be stale by its turn.
                why = "An earlier call changes the same file. Propose this again after that one."
                settle(thread, call, CallState.SKIPPED, why)
                continue
            bases.add(shown.basis)
            call.line = shown.line
            wait = open_wait(thread, WaitKind.APPROVAL, call, shown.basis)
            earlier = self._unknown_attempt(call)
            panel = panel_for(thread, self._definition.settings, call)
            card = ApprovalRequest(
                wait_id=wait.id,
                revision=call.revision,
                line=call.line,
                tool=call.tool,
                purpose=job.tool.description.strip().partition("\n")[0],
                risk=job.tool.risk,
                arguments=job.arguments,
                diff=shown.diff,
                reason=call.reason,
                request=run.request,
                requester=run.starter,
                approvers=[member for member in panel.members if member not in panel.barred],
                quorum=panel.quorum,
                unknown_attempt=earlier.line if earlier else None,
            )
            thread.record("card_raised", call=call, line=call.line)
            thread.send(card, run.thread_ts, wait.id)

    def _authorise(self) -> list[Call]:
        """Settle the actions that may not run, and return those that still need a card."""
        thread, unasked = self._thread, []
        for call in filter(lambda call: call.is_action, self.pending):
            verdict = gate(
                self._definition.mode(thread.channel, call.tool),
                str(call.risk),
                after_unknown=self._unknown_attempt(call) is not None,
            )
            if verdict is Gate.REFUSE:
                settle(thread, call, CallState.REFUSED, "The tool is no longer available here.")
            elif self._definition.tools[call.tool].fingerprint != thread.revision(call).fingerprint:
                settle(thread, call, CallState.REFUSED, "The tool's definition has changed.")
            elif card := thread.wait_for(call):
                panel = panel_for(thread, self._definition.settings, call)
                signed = signatures(thread, card)
                if card.state is WaitState.APPROVED and not panel.is_met_by(signed):
                    settle(thread, call, CallState.REFUSED, "Its approvers have changed.")
            elif self._follows_failure(call):
                settle(thread, call, CallState.SKIPPED, "An earlier write did not succeed.")
            elif verdict is Gate.ASK:
                unasked.append(call)
        return unasked

    def _is_cleared(self, call: Call) -> bool:
        """Only meaningful after `_authorise`, when every call that needs a card has one."""
        wait = self._thread.wait_for(call)
        return wait is None or wait.state is WaitState.APPROVED

    def _follows_failure(self, call: Call) -> bool:
        return call.is_write and any(
            earlier.is_write and earlier.state not in UNSETTLED | {CallState.SUCCEEDED}
            for earlier in self._calls
            if earlier.position < call.position
        )

    def _unknown_attempt(self, call: Call) -> Call | None:
        unknown = self._thread.calls([CallState.UNKNOWN]) if call.is_write else []
        return next((earlier for earlier in unknown if earlier.tool == call.tool), None)

    def _has_unseen_approval(self) -> bool:
        news = self._thread.inbox(InboxState.OVERHEARD)
        return any(item.payload["kind"] == "decision" for item in news)

    def _start(self, calls: list[Call]) -> Execute:
        thread = self._thread
        for call in calls:
            call.state = move(call.state, CallState.RUNNING)
            call.attempts += 1
            thread.run.actions += call.attempts == 1
            thread.add(
                Attempt(
                    call_id=call.id,
                    number=call.attempts,
                    revision=call.revision,
                    started_at=thread.now,
                )
            )
            thread.record("call_started", call=call, line=call.line, attempt=call.attempts)
        runs.work(thread)
        runs.show_progress(thread, f"Running {', '.join(dict.fromkeys(c.tool for c in calls))}")
        return Execute([self._job(call) for call in calls])

    def _job(self, call: Call) -> Job:
        thread, settings = self._thread, self._definition.settings
        tool, wait = self._definition.tools[call.tool], thread.wait_for(call)
        context = ToolContext(
            requester=thread.run.starter,
            channel=thread.channel,
            idempotency_key=call.id,
            workspace=settings.channel(thread.channel).workspace,
            approved_basis=wait.basis if wait else "",
        )
        timeout = tool.timeout or settings.agent.tool_timeout
        arguments = thread.revision(call).arguments
        return Job(call.id, tool, arguments, context, timeout)

    def _perform(self, call: Call) -> None:
        """One of the loop's own tools. All but `ask_user` settle here and now."""
        thread, run = self._thread, self._thread.run
        arguments = thread.revision(call).arguments
        match call.tool:
            case "ask_user" if not thread.wait_for(call):
                wait = open_wait(thread, WaitKind.QUESTION, call)
                question = Question(
                    wait_id=wait.id,
                    text=arguments["question"],
                    options=arguments["options"] or [],
                    people=run.requesters,
                )
                thread.send(question, run.thread_ts, wait.id)
            case "tell":
                thread.send(Finding(markdown=arguments["text"]), run.thread_ts)
                settle(thread, call, CallState.SUCCEEDED, "Posted.")
            case "think":
                settle(thread, call, CallState.SUCCEEDED, "OK")
            case "done" if self._has_unseen_approval():
                settle(thread, call, CallState.SKIPPED, "An approval came first.")
            case "done":
                settle(thread, call, CallState.SUCCEEDED, "Posted.")
                runs.finish(thread, StopReason.DONE, text=arguments["summary"])
