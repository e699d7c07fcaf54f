"""Three replicas work through many threads while everything around them fails."""

import asyncio
import random
from contextlib import AsyncExitStack
from functools import partial

from tests.chaos.checks import judge
from tests.chaos.faults import Faults
from tests.chaos.fleet import Fleet
from tests.chaos.job import job_behind
from tests.chaos.kinds import KINDS, SignIn, deal
from tests.support.pgbouncer import PgBouncer
from tests.support.postgres import Postgres

_NEWCOMERS = 8


async def storm(folder, plan, sabotage=None):
    kinds = [KINDS[name] for name in (plan.kinds.split(",") if plan.kinds else KINDS)]
    async with AsyncExitStack() as stack:
        server, pooler = stack.enter_context(Postgres()), None
        options = {"lease": plan.lease, "sabotage": sabotage, "signs_in": SignIn in kinds}
        fleet = Fleet(folder, server.new_database(), size=3, **options)
        fleet.transport = plan.transport
        if plan.pooler == "pgbouncer":
            settings = {"server_round_robin": 1, "server_login_retry": 1}
            pooler = await stack.enter_async_context(PgBouncer(server, "transaction", **settings))
            fleet.variables["SAYSO_DATABASE_URL"] = pooler.url_for(fleet.database_url)
        await stack.enter_async_context(fleet)
        await fleet.at_full_strength()
        jobs = []
        for number, kind in enumerate(deal(kinds, plan.threads, random.Random(plan.seed))):
            job = kind(fleet, number, plan.seed, ambushes=plan.ambushes)
            job.join(jobs[-1] if jobs else None)
            jobs.append(job)
        async with asyncio.TaskGroup() as tasks:
            await _rage(Faults(fleet, plan, server, pooler, tasks), jobs)
        fleet.slack.clear_faults()
        return await judge(fleet, jobs, plan.patience)


async def _rage(faults, jobs):
    """Faults are spread among the jobs' starts, so that each strikes work in progress."""
    plan, coming = faults.plan, faults.in_order()
    places, newcomers = asyncio.Semaphore(plan.at_once), 0
    faults.unsettle_slack()
    faults.fleet.model.respond = partial(
        faults.answer_unreliably, lambda request: job_behind(request, jobs).respond(request)
    )
    for started, job in enumerate(jobs, start=1):
        playing = job.play(plan.patience)
        if newcomers:  # No place comes free in an outage, and yet people go on asking.
            newcomers -= 1
            faults.tasks.create_task(playing)
        else:
            await places.acquire()
            faults.tasks.create_task(playing).add_done_callback(lambda _: places.release())
        due = [(len(coming) + 1) * number // len(jobs) for number in (started - 1, started)]
        for fault in coming[slice(*due)]:
            await fault()
            for each in jobs[:started]:
                each.allow(plan.patience)
            if fault == faults.cut_off_the_web_api:
                newcomers = _NEWCOMERS
