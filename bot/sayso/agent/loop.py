"""The agent loop.

The loop keeps nothing in memory between passes. Each pass works out the next step from the record,
commits what must be true before that step, takes the step, and commits what came of it. A restart,
a reply and a click all resume it the same way: by running another pass.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

import structlog

from sayso.agent import runs, turns
from sayso.agent.approvals import Known
from sayso.agent.batch import Batch, Confirm, Execute, LookUp
from sayso.agent.cards import Draft, raise_cards
from sayso.agent.definition import Definition
from sayso.agent.executor import Clock, Executor, Job, Outcome, Pause
from sayso.agent.facts import Researcher
from sayso.agent.host import ThreadHost
from sayso.agent.media import with_data
from sayso.agent.proposals import read_proposals
from sayso.agent.requests import build_request
from sayso.agent.results import Keeper
from sayso.agent.uploads import Unpack, next_to_unpack, unpack
from sayso.directory import Directory
from sayso.model.client import Model
from sayso.model.types import Failure, Request
from sayso.redaction import Redactor
from sayso.store.database import StoreError
from sayso.store.leases import Lease, LeaseLost
from sayso.store.tables import InboxState
from sayso.store.thread import ThreadState
from sayso.transitions import StopReason

log = structlog.get_logger()


@dataclass(frozen=True)
class Consult:
    """It is the model's turn."""

    request: Request


Step = Unpack | Consult | LookUp | Confirm | Execute


class Loop:
    def __init__(
        self,
        definition: Definition,
        model: Model,
        directory: Directory,
        researcher: Researcher,
        redactor: Redactor,
    ) -> None:
        self._definition = definition
        self._model = model
        self._directory = directory
        self._researcher = researcher
        self._redactor = redactor
        self._executor = Executor(redactor)
        self.draining = False
        """Set at shutdown: the step in hand is finished, and no other is begun."""

    async def run(self, lease: Lease) -> None:
        """Work on a thread until its run finishes or has to wait."""
        known: Known = {}
        try:
            while not self.draining and (step := await lease.change(self._next_step, known)):
                match step:
                    case LookUp():
                        known = {
                            each: await self._researcher.facts(each) for each in step.inquiries
                        }
                        continue
                    case Unpack():
                        await unpack(lease, step, self._directory, self._redactor)
                    case Consult():
                        await self._consult(lease, step)
                    case Confirm():
                        await self._confirm(lease, step)
                    case Execute():
                        await self._execute(lease, step.jobs)
                known = {}  # Time has passed, so they are looked up afresh.
        except (LeaseLost, StoreError):
            raise  # Whoever has the lease next goes on from the record.
        except Exception:
            log.exception("the loop failed")
            await lease.change(_give_up)

    def _next_step(self, thread: ThreadState, known: Known) -> Step | None:
        definition = self._definition.snapshot()
        run, max_turns = thread.live_run, definition.settings.agent.max_turns

        # Unread input could be a stop, so nothing starts until intake has read it.
        if run is None or thread.is_paused or thread.inbox(InboxState.UNREAD, limit=1):
            thread.release()
            return None

        batch = Batch(thread, definition)
        batch.recover()
        if batch.has_expired:
            runs.finish(thread, StopReason.EXPIRED, detail="Nobody replied in time.")
            thread.release()
            return None

        batch.yield_to_messages()
        if step := batch.advance(known):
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
            return next_to_unpack(thread) or Consult(build_request(thread, definition))
        return None

    async def _consult(self, lease: Lease, step: Consult) -> None:
        reply = await self._model.reply(await with_data(lease.database, step.request))
        if isinstance(reply, Failure):
            retries = self._definition.settings.limits.model_retries
            await lease.change(turns.record_failure, step.request.model, reply, retries)
        else:
            offered = {tool["name"] for tool in step.request.tools}
            proposals = read_proposals(reply, offered, self._definition, self._redactor)
            await lease.change(turns.record_reply, step.request.model, reply, proposals)

    async def _confirm(self, lease: Lease, step: Confirm) -> None:
        drafts = []
        for job, terms in step.calls:
            preview, asked = await self._executor.preview(job), job.context
            audience = await self._researcher.audience(
                terms.approvers, asked.channel, asked.requester
            )
            drafts.append(Draft(job, terms, preview, audience))
        await lease.change(raise_cards, step.here, drafts)

    async def _execute(self, lease: Lease, jobs: Sequence[Job]) -> None:
        outcomes = await asyncio.gather(*(self._run_tool(lease, job) for job in jobs))

        def record(thread: ThreadState) -> None:
            for job, outcome in zip(jobs, outcomes, strict=True):
                Batch(thread, self._definition).record(job, outcome)
            runs.show_progress(thread, "Working")

        await lease.change(record)

    async def _run_tool(self, lease: Lease, job: Job) -> Outcome | Pause:
        clock, context = Clock(job.timeout), job.context
        patience = self._definition.settings.channel(context.channel).approval_timeout
        host = ThreadHost(lease, self._directory, self._redactor, context, clock, patience)
        job = replace(job, context=replace(context, _host=host))
        return await self._executor.run(job, clock, Keeper(lease, self._redactor))


def _give_up(thread: ThreadState) -> None:
    if thread.live_run:
        detail = "Something went wrong inside Sayso. An admin can find the reason in the log."
        runs.finish(thread, StopReason.FAILED, detail=detail)
    thread.release()
