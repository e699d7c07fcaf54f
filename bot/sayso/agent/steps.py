"""The steps that carry a plan out: describing calls, asking for approval, and running tools."""

import asyncio
import time
from contextlib import closing, suppress
from dataclasses import replace

from sayso import telemetry
from sayso.agent.approval.requests import CardDraft, Description, raise_cards
from sayso.agent.authorising import RequestApproval
from sayso.agent.batch import Batch, Describe, Execute, WhatCame
from sayso.agent.bulk.freezing import validate_rows
from sayso.agent.execution.executor import CallClock, Executor, Launch, Outcome
from sayso.agent.execution.results import ResultSaver
from sayso.agent.hosts.thread import ThreadHost
from sayso.agent.run.outcomes import record_late_outcome
from sayso.agent.run.settle import settle
from sayso.agent.run.skills import next_step
from sayso.agent.services import Services
from sayso.domain.descriptions import people_in, plain_line, with_names
from sayso.domain.directory import LookupFailed
from sayso.domain.transitions import CallState
from sayso.store.engine.database import StoreError
from sayso.store.lanes.leases import Lease, LeaseLost, StepReport
from sayso.store.tables import Call
from sayso.store.thread import ThreadState
from sayso_tools.contract import Output
from sayso_tools.waits import NeedsRows, NeedsStep

_watchers: set[asyncio.Task[None]] = set()  # The event loop keeps no task alive by itself.


async def request_approval(lease: Lease, services: Services, step: RequestApproval) -> StepReport:
    drafts = []
    for launch, terms in step.calls:
        clock, asked = CallClock(launch.timeout), launch.context
        description = await _describe(lease, services, launch)
        preview = description.failure or await Executor(services.redactor).preview(
            _hosted(launch, ThreadHost(lease, services, launch, clock)), clock
        )
        audience = await services.fact_finder.audience(
            terms.approvers, asked.channel, asked.requester
        )
        drafts.append(CardDraft(launch, terms, description, preview, audience))
    return StepReport(lambda thread: raise_cards(thread, services.definition.snapshot(), drafts))


async def describe(lease: Lease, services: Services, step: Describe) -> StepReport:
    """A description that fails does not keep a call that needs no card from running."""
    found = {each.call_id: await _describe(lease, services, each) for each in step.launches}

    def record(thread: ThreadState) -> None:
        for call_id, description in found.items():
            description.apply_to(call := thread.get(Call, call_id))
            unknown_end = description.lifetime
            if isinstance(unknown_end, Outcome) and call.state is CallState.PENDING:
                settle(thread, call, unknown_end.state, unknown_end.text)

    return StepReport(record)


async def _describe(lease: Lease, services: Services, launch: Launch) -> Description:
    clock, names = CallClock(launch.timeout), {}
    for user in people_in(launch.arguments):
        with suppress(LookupFailed):  # Then the id stands for them.
            names[user] = (await services.directory.person(user)).name
    executor = Executor(services.redactor)
    launch = _hosted(launch, ThreadHost(lease, services, launch, clock))
    own = await executor.describe(launch, clock)
    failure, own = (own, "") if isinstance(own, Outcome) else (None, own.strip())
    line = with_names(own or plain_line(launch.tool, launch.arguments), names)
    lifetime = await executor.lifetime(launch, clock)
    failure = lifetime if isinstance(lifetime, Outcome) else failure
    return Description(line, bool(own), names, failure, lifetime)


async def execute(lease: Lease, services: Services, step: Execute) -> StepReport:
    if time.monotonic() - step.marked_at > services.definition.settings.limits.lease / 3:
        await lease.transact(lambda _: None)  # We stalled. A successor may have given up on these.
    running = [_run(lease, services, launch) for launch in step.launches]
    outcomes = await asyncio.gather(*running) if len(running) > 1 else [await running[0]]

    def record(thread: ThreadState) -> None:
        batch = Batch(thread, services.definition)
        for launch, outcome in zip(step.launches, outcomes, strict=True):
            batch.record(launch, outcome)

    def report_late(thread: ThreadState) -> None:
        for launch, outcome in zip(step.launches, outcomes, strict=True):
            _report_late(thread, launch, outcome)

    return StepReport(record, if_lost=report_late)


async def _run(lease: Lease, services: Services, launch: Launch) -> WhatCame:
    clock, redactor = CallClock(launch.timeout), services.redactor
    host = ThreadHost(lease, services, launch, clock)
    launch = _hosted(launch, host)
    with telemetry.executing_tool(launch.tool.name, launch.call_id), closing(host.progress):
        work = asyncio.ensure_future(launch.tool.run(launch.arguments, launch.context))
        try:
            result = await Executor(redactor).run(launch, work, clock, ResultSaver(lease, redactor))
        except NeedsStep as need:
            return next_step(services.definition, need)
        except NeedsRows as need:
            return await asyncio.to_thread(validate_rows, services.definition.snapshot(), need)
        finally:
            if not work.done():
                _watchers.add(watcher := asyncio.create_task(_watch(lease, services, launch, work)))
                watcher.add_done_callback(_watchers.discard)
        if isinstance(result, Outcome):
            telemetry.tool_ended(result.state)
        return result


async def _watch(
    lease: Lease, services: Services, launch: Launch, work: asyncio.Future[str | Output]
) -> None:
    """A stop or a timeout has cut the call off. A write in a plain function runs on even so."""
    await asyncio.wait([work])
    if work.cancelled():
        return
    executor, saver = Executor(services.redactor), ResultSaver(lease, services.redactor)
    with suppress(LeaseLost, StoreError, NeedsStep):
        outcome = await executor.run(launch, work, CallClock(launch.timeout), saver)
        await lease.database.transact_until_up(
            lambda tx: _report_late(ThreadState(tx, lease.thread_id), launch, outcome)
        )


def _report_late(thread: ThreadState, launch: Launch, outcome: WhatCame) -> None:
    if isinstance(outcome, Outcome):
        record_late_outcome(thread, thread.get(Call, launch.call_id), outcome)


def _hosted(launch: Launch, host: ThreadHost) -> Launch:
    return replace(launch, context=replace(launch.context, _host=host))
