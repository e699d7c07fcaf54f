"""The agent loop.

The loop keeps nothing in memory between passes. Each pass works out the next step from the record,
commits what must be true before that step, takes the step, and commits what came of it. A restart,
a reply and a click all resume it the same way: by running another pass.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import structlog

from sayso.agent import runs, turns
from sayso.agent.batch import Batch, Confirm, Execute
from sayso.agent.definition import Definition
from sayso.agent.executor import Executor, Job, Outcome
from sayso.agent.outcomes import settle
from sayso.agent.proposals import read_proposals
from sayso.model.client import Model
from sayso.model.types import Failure, Request
from sayso.redaction import Redactor
from sayso.store.database import StoreError
from sayso.store.leases import Lease, LeaseLost
from sayso.store.tables import Call, InboxState
from sayso.store.thread import ThreadState
from sayso.transitions import StopReason

log = structlog.get_logger()


@dataclass(frozen=True)
class Consult:
    """It is the model's turn."""

    request: Request
    channel: str


Step = Consult | Confirm | Execute


class Loop:
    def __init__(self, definition: Definition, model: Model, redactor: Redactor) -> None:
        self._definition = definition
        self._model = model
        self._redactor = redactor
        self._executor = Executor(redactor)
        self.draining = False
        """Set at shutdown: the step in hand is finished, and no other is begun."""

    async def run(self, lease: Lease) -> None:
        """Work on a thread until its run finishes or has to wait."""
        try:
            while not self.draining and (step := await lease.change(self._next_step)):
                match step:
                    case Consult():
                        await self._consult(lease, step)
                    case Confirm():
                        await self._confirm(lease, step.jobs)
                    case Execute():
                        await self._execute(lease, step.jobs)
        except (LeaseLost, StoreError):
            raise  # Whoever has the lease next goes on from the record.
        except Exception:
            log.exception("the loop failed")
            await lease.change(_give_up)

    def _next_step(self, thread: ThreadState) -> Step | None:
        run, max_turns = thread.live_run, self._definition.settings.agent.max_turns

        # Unread input could be a stop, so nothing starts until intake has read it.
        if run is None or thread.inbox(InboxState.UNREAD, limit=1):
            thread.release()
            return None

        batch = Batch(thread, self._definition)
        batch.recover()
        batch.yield_to_messages()
        if step := batch.advance():
            return step

        if batch.pending or run.stop_reason:
            thread.release()
        elif run.turns_since_input >= max_turns:
            detail = f"I reached my limit of {max_turns} turns."
            runs.finish(thread, StopReason.TURN_CAP, detail=detail)
            thread.release()
        elif run.retry_at and run.retry_at > thread.now:
            thread.release(until=run.retry_at)
        else:
            runs.work(thread)
            return Consult(turns.build_request(thread, self._definition), thread.channel)
        return None

    async def _consult(self, lease: Lease, step: Consult) -> None:
        reply = await self._model.reply(step.request)
        if isinstance(reply, Failure):
            retries = self._definition.settings.limits.model_retries
            await lease.change(turns.record_failure, step.request.model, reply, retries)
        else:
            proposals = read_proposals(reply, self._definition, self._redactor, step.channel)
            await lease.change(turns.record_reply, step.request.model, reply, proposals)

    async def _confirm(self, lease: Lease, jobs: Sequence[Job]) -> None:
        previews = [(job, await self._executor.preview(job)) for job in jobs]
        await lease.change(lambda thread: Batch(thread, self._definition).raise_cards(previews))

    async def _execute(self, lease: Lease, jobs: Sequence[Job]) -> None:
        outcomes = await asyncio.gather(*map(self._executor.run, jobs))
        await lease.change(_record_outcomes, jobs, outcomes)


def _record_outcomes(thread: ThreadState, jobs: Sequence[Job], outcomes: Sequence[Outcome]) -> None:
    for job, outcome in zip(jobs, outcomes, strict=True):
        call = thread.get(Call, job.call_id)
        if outcome.traceback:
            thread.record("tool_raised", call=call, tool=call.tool, traceback=outcome.traceback)
        settle(thread, call, outcome.state, outcome.text)
    runs.show_progress(thread, "Working")


def _give_up(thread: ThreadState) -> None:
    if thread.live_run:
        detail = "Something went wrong inside Sayso. An admin can find the reason in the log."
        runs.finish(thread, StopReason.FAILED, detail=detail)
    thread.release()
