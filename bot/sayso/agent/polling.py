"""Ending jobs: by a callback, by a poll or at the deadline. It needs no model, and no run.

It has a lane of its own, so a slow poll holds up neither a message nor the loop.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sayso.agent.definition.definition import Definition
from sayso.agent.execution.executor import CallClock, Executor, Launch, Outcome
from sayso.agent.execution.results import ResultSaver
from sayso.agent.run.job_endings import end_job, take_turns
from sayso.agent.run.jobs import news_key, open_jobs
from sayso.agent.run.launches import launch_of
from sayso.agent.run.releases import released, take_or_hold
from sayso.agent.run.settle import lost_result
from sayso.agent.run.waits import close_wait
from sayso.agent.services import Services
from sayso.domain.transitions import CallState, WaitKind, WaitState
from sayso.store.lanes.leases import Lease, StepReport
from sayso.store.tables import Call, Wait
from sayso.store.thread import ThreadState


@dataclass(frozen=True)
class DueJob:
    wait_id: str
    launch: Launch | None
    """None if its tool is gone, or its server is down."""
    is_write: bool
    callback: str | None
    has_failed: bool
    state: object
    is_past_deadline: bool


class Poller:
    def __init__(self, services: Services) -> None:
        self._services = services

    def next_due(self, thread: ThreadState) -> DueJob | None:
        """Or else it releases the lane."""
        definition = self._services.definition.snapshot()
        take_turns(thread)
        times = {wait: _due_at(thread, wait) for wait in open_jobs(thread) if wait.ends_at}
        wait = min(times, key=times.__getitem__, default=None)
        if wait is None or times[wait] > thread.now:
            thread.release(until=times[wait] if wait else None)
            return None
        call = thread.get(Call, wait.call_id)
        if wait.kind is WaitKind.RELEASE:
            outcome = released(thread, wait, "its owner did not share it in time")
            end_job(thread, call, wait, WaitState.EXPIRED, outcome)
            return self.next_due(thread)
        return DueJob(
            wait.id,
            launch_of(thread, definition, call) if call.tool in definition.tools else None,
            call.is_write,
            call.callback,
            call.is_callback_failure,
            wait.job_state,
            is_past_deadline=bool(wait.ends_at and wait.ends_at <= thread.now),
        )

    async def run(self, lease: Lease, due: DueJob | None) -> None:
        due = due or await lease.transact(self.next_due)
        while due:
            due = await lease.commit_once(await self._look(lease, due), then=self.next_due)

    async def _look(self, lease: Lease, due: DueJob) -> StepReport:
        """Even a job that is past its deadline is polled: it may have ended while we were down."""
        redactor, launch, outcome = self._services.redactor, due.launch, None
        executor, saver = Executor(redactor), ResultSaver(lease, redactor)
        if due.callback is not None and due.has_failed:
            outcome = executor.failed_job(due.callback, is_write=due.is_write)
        elif due.callback is not None:
            outcome = await executor.succeeded(launch, due.callback, saver)
        elif launch:
            outcome = await executor.poll(launch, due.state, CallClock(launch.timeout), saver)
        definition = self._services.definition.snapshot()
        return StepReport(lambda thread: _record(thread, definition, due, outcome))


def _due_at(thread: ThreadState, wait: Wait) -> datetime:
    if wait.kind is WaitKind.JOB and thread.get(Call, wait.call_id).callback is not None:
        return thread.now
    return min(filter(None, [wait.poll_at, wait.ends_at]))


def _record(
    thread: ThreadState, definition: Definition, due: DueJob, outcome: Outcome | None
) -> None:
    wait = thread.get(Wait, due.wait_id)
    call = thread.get(Call, wait.call_id)
    if wait.state is not WaitState.OPEN or call.callback != due.callback:
        return
    if outcome:
        if outcome := take_or_hold(thread, definition, call, outcome):
            end_job(thread, call, wait, WaitState.ANSWERED, outcome)
        else:
            close_wait(thread, wait, WaitState.ANSWERED)
            thread.outbox.amend(news_key(call), outcome=CallState.SUCCEEDED)
    elif due.is_past_deadline and wait.kind is WaitKind.TIMER:
        end_job(thread, call, wait, WaitState.ANSWERED, Outcome(CallState.SUCCEEDED, "Time is up."))
    elif due.is_past_deadline:
        why = "The job did not report back by its deadline, and may still be running."
        end_job(thread, call, wait, WaitState.EXPIRED, Outcome(lost_result(call), why))
    elif wait.poll_every:
        wait.poll_at = thread.now + timedelta(seconds=wait.poll_every)
