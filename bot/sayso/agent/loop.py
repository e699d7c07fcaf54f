"""The agent loop.

The loop keeps nothing in memory between passes. Each pass works out the next step from the record,
and commits what must be true before that step. What came of the step is committed with the next
pass. A restart, a reply and a click all resume it the same way: by running another pass.
"""

from datetime import timedelta

import structlog

from sayso import telemetry
from sayso.agent.approval.call_terms import FactsByQuery
from sayso.agent.authorising import LookUp, RequestApproval
from sayso.agent.batch import Batch, CatchUpFirst, Describe, Execute
from sayso.agent.bulk.surveying import SurveyRows, survey_rows
from sayso.agent.checks.check_plan import check_plan
from sayso.agent.checks.reviewer import AskReviewer, ask_reviewer
from sayso.agent.outages import catch_up, wait_for_answer
from sayso.agent.policies import POLICIES
from sayso.agent.run import lifecycle
from sayso.agent.run.trace import show_trace
from sayso.agent.run.waits import WORDING
from sayso.agent.services import Services
from sayso.agent.steps import describe, execute, request_approval
from sayso.agent.turn.compaction import Compact
from sayso.agent.turn.model_turn import AskModel, LookAround, ask_model, next_turn
from sayso.agent.turn.uploads import ReadUploads, next_uploads, read_uploads
from sayso.domain.directory import CannotTellYet
from sayso.domain.transitions import Phase, StopReason
from sayso.store.engine.database import StoreError
from sayso.store.lanes.leases import Lease, LeaseLost
from sayso.store.tables import InboxState, Origin
from sayso.store.thread import ThreadState

log = structlog.get_logger()

_MOMENT = timedelta(seconds=0.2)

_AsksSlack = LookUp | SurveyRows | RequestApproval | CatchUpFirst
_AsksAModel = Compact | AskModel | AskReviewer
Step = ReadUploads | LookAround | _AsksAModel | _AsksSlack | Describe | Execute


class Loop:
    def __init__(self, services: Services) -> None:
        self._services = services
        self.draining = False
        """Set at shutdown: the step in hand is finished, and no other is begun."""

    async def run(self, lease: Lease, first: tuple[str, Step] | None) -> None:
        """Work on a thread until its run finishes or has to wait."""
        provider = self._services.definition.settings.provider.name
        with telemetry.invoking_agent(lease.thread_id, provider):
            try:
                ahead = first or await lease.transact(self.next_step)
                while ahead:
                    run_id, step = ahead
                    telemetry.working_on(run_id)
                    ahead = await self._take(lease, step)
            except (LeaseLost, StoreError):
                raise  # Whoever has the lease next goes on from the record.
            except CannotTellYet as error:
                log.warning("waiting to look something up", error=str(error))
                limit = self._services.definition.settings.limits.slack_outage
                await lease.transact(wait_for_answer, limit)
            except Exception:
                log.exception("the loop failed")
                await lease.transact(_give_up)

    async def _take(self, lease: Lease, step: Step) -> tuple[str, Step] | None:
        services = self._services
        match step:
            case LookUp():  # Facts serve one pass. Once time has passed, they are looked up afresh.
                known = {each: await services.fact_finder.facts(each) for each in step.queries}
                return await lease.transact(self.next_step, known)
            case LookAround():
                await services.directory.look_around(lease.channel)
                return await lease.transact(self.next_step)
            case ReadUploads():
                report = await read_uploads(lease, services, step)
            case AskModel() | Compact():
                report = await ask_model(lease, services, step)
            case AskReviewer():
                report = await ask_reviewer(lease, services, step)
            case SurveyRows():
                report = await survey_rows(lease, services, step)
            case RequestApproval():
                report = await request_approval(lease, services, step)
            case CatchUpFirst():
                report = await catch_up(lease, services)
            case Describe():
                report = await describe(lease, services, step)
            case Execute():
                report = await execute(lease, services, step)
        return await lease.commit_once(report, then=self.next_step)

    def next_step(
        self, thread: ThreadState, known: FactsByQuery | None = None
    ) -> tuple[str, Step] | None:
        """One pass. It gives the run's id and its next step, or else releases the lane."""
        step, until = None, None
        if self.draining:
            until = thread.now
        elif thread.is_paused and not _ends_an_effect(thread):
            if thread.live_run:  # What a crash cut off may be waiting to be undone.
                Batch(thread, self._services.definition.snapshot()).recover()
            until = None if thread.will_be_resumed() else thread.now + _MOMENT
        # Unread input could be a stop, so nothing starts until intake has read it.
        elif not thread.inbox.has(InboxState.UNREAD) or _ends_an_effect(thread):
            step = _work_out(thread, self._services, known or {})
            if run := thread.live_run:
                until = run.retry_at
                if not isinstance(step, _AsksSlack):
                    run.unsure_since = None
        show_trace(thread)
        if step is None:
            thread.release(until)
            return None
        return thread.run.id, step


def _work_out(thread: ThreadState, services: Services, known: FactsByQuery) -> Step | None:
    """None when the run has finished, or has to wait."""
    definition = services.definition.snapshot()
    while run := thread.live_run:
        batch = Batch(thread, definition)
        batch.recover()
        if run.stopped_by:
            lifecycle.finish(thread, StopReason.STOPPED, by=run.stopped_by)
            break
        if expired := batch.expired_wait():
            detail = f"{WORDING[expired.kind].lapse} in time."
            lifecycle.finish(thread, StopReason.EXPIRED, detail=detail)
            break
        batch.yield_to_messages()

        # A new plan is evaluated. Then each of its calls is authorised, and runs.
        if run.phase is Phase.CHECKING:
            if needed := check_plan(thread, definition):
                return needed
            continue
        is_behind = not run.is_one_call and (thread.row.has_gap or services.gaps.may_have_hit(run))
        if step := batch.advance(known, is_behind=is_behind):
            return step
        if batch.unfinished or run.stop_reason:
            break

        # All is settled. The first policy that applies proposes the next plan, the model last.
        if files := next_uploads(thread):
            return files
        if not any(policy(thread, definition) for policy in POLICIES):
            return next_turn(thread, definition, services.directory)
    return None


def _ends_an_effect(thread: ThreadState) -> bool:
    """Nothing can stop that, and a pause is not there to keep access open past its time."""
    return thread.live_run is not None and thread.run.origin is Origin.TIMED_UNDO


def _give_up(thread: ThreadState) -> None:
    if thread.live_run:
        detail = "Something went wrong inside Sayso. An admin can find the error in the log."
        lifecycle.finish(thread, StopReason.FAILED, detail=detail)
    thread.release()
