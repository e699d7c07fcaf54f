"""The agent's parts, put together."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from sayso.agent.approval.lookups import Researcher
from sayso.agent.definition.definition import Definition
from sayso.agent.loop import Loop
from sayso.agent.services import Services
from sayso.domain.directory import Directory
from sayso.facade.conversations import FrontDoor
from sayso.facade.retention import Eraser
from sayso.intake.reader import Intake
from sayso.intake.scheduler import Scheduler, creators_of
from sayso.model.client import Model
from sayso.runtime.outbox import Letter, Outbox, due_letters
from sayso.runtime.worker import Crew, Worker
from sayso.store import schedules
from sayso.store.tables import LaneKind

# Reading input and delivering notices are quick, and never wait for a run's place.
_LIGHT_WORK_AT_ONCE = 256


class Agent:
    def __init__(
        self,
        definition: Definition,
        door: FrontDoor,
        model: Model,
        directory: Directory,
        deliver: Callable[[Outbox], Awaitable[None]],
    ) -> None:
        settings = definition.settings
        services = Services(definition, model, directory, Researcher(settings, directory))
        intake = Intake(services)
        loop = self._loop = Loop(services)
        scheduler = Scheduler(settings, directory)

        def couriers(kind: LaneKind) -> Crew[list[Letter]]:
            return Crew(
                partial(due_letters, kind),
                lambda lease, letters: deliver(Outbox(lease, letters)),
                _LIGHT_WORK_AT_ONCE,
            )

        crews: dict[LaneKind, Crew[Any]] = {
            LaneKind.INTAKE: Crew(intake.first_step, intake.run, _LIGHT_WORK_AT_ONCE),
            LaneKind.LOOP: Crew(loop.next_step, loop.run, settings.limits.concurrent_runs),
            LaneKind.SCHEDULE: Crew(creators_of, scheduler.run, _LIGHT_WORK_AT_ONCE),
            LaneKind.POSTS: couriers(LaneKind.POSTS),
            LaneKind.EXTRAS: couriers(LaneKind.EXTRAS),
        }
        self._database, self._settings = door.database, settings
        self._eraser = Eraser(door)
        self._worker = Worker(door.database, settings.limits.lease, crews)

    @property
    def is_ready(self) -> bool:
        return self._worker.has_started and self._database.is_up and not self._loop.draining

    async def run(self) -> None:
        """Work until cancelled."""
        await self._database.insist(schedules.declare, self._settings)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._eraser.enforce(self._settings.retention))
            await self._worker.run()

    async def drain(self, grace: float) -> None:
        self._loop.draining = True
        await self._worker.drain(grace)
