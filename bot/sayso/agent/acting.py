"""The steps that carry a plan out: asking for approval, and running tools."""

import asyncio
from dataclasses import replace

from sayso.agent import runs
from sayso.agent.batch import Batch, Confirm, Execute
from sayso.agent.cards import Draft, raise_cards
from sayso.agent.executor import Clock, Executor, Job, Outcome, Pause
from sayso.agent.host import ThreadHost
from sayso.agent.results import Keeper
from sayso.agent.services import Services
from sayso.agent.skills import NextStep, next_step
from sayso.store.leases import Lease
from sayso.store.thread import ThreadState
from sayso_tools.contract import NeedsStep


async def confirm(lease: Lease, services: Services, step: Confirm) -> None:
    drafts = []
    for job, terms in step.calls:
        hosted = _hosted(lease, services, job, Clock(job.timeout))
        preview, asked = await Executor(services.redactor).preview(hosted), job.context
        audience = await services.researcher.audience(
            terms.approvers, asked.channel, asked.requester
        )
        drafts.append(Draft(job, terms, preview, audience))
    await lease.change(raise_cards, step.here, drafts)


async def execute(lease: Lease, services: Services, step: Execute) -> None:
    outcomes = await asyncio.gather(*(_run(lease, services, job) for job in step.jobs))

    def record(thread: ThreadState) -> None:
        batch = Batch(thread, services.definition)
        for job, outcome in zip(step.jobs, outcomes, strict=True):
            batch.record(job, outcome)
        runs.show_progress(thread, "Working")

    await lease.change(record)


async def _run(lease: Lease, services: Services, job: Job) -> Outcome | Pause | NextStep:
    clock, redactor = Clock(job.timeout), services.redactor
    job = _hosted(lease, services, job, clock)
    try:
        return await Executor(redactor).run(job, clock, Keeper(lease, redactor))
    except NeedsStep as need:
        return next_step(services.definition, need)


def _hosted(lease: Lease, services: Services, job: Job, clock: Clock) -> Job:
    host = ThreadHost(lease, services, job.context, clock)
    return replace(job, context=replace(job.context, _host=host))
