"""The agent's parts, put together."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from sayso.agent.approval.lookups import FactFinder
from sayso.agent.approval.totals import count_past_calls
from sayso.agent.definition.definition import Definition
from sayso.agent.loop import Loop
from sayso.agent.services import Services
from sayso.domain.directory import Directory
from sayso.facade.conversations import FrontDoor
from sayso.facade.retention import Eraser
from sayso.intake.reader import Intake
from sayso.intake.scheduler import Scheduler, creators_of
from sayso.model.client import Model
from sayso.runtime.outbox import Delivery, DeliveryQueue, due_deliveries
from sayso.runtime.worker import LaneHandler, Worker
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
        deliver: Callable[[DeliveryQueue], Awaitable[None]],
    ) -> None:
        settings = definition.settings
        services = Services(definition, model, directory, FactFinder(definition, directory))
        self.note_gap = services.gaps.note
        """To be called when events flow again, after a time in which some may have been lost."""
        intake = Intake(services)
        loop = self._loop = Loop(services)
        scheduler = Scheduler(definition, directory)

        def couriers(kind: LaneKind) -> LaneHandler[list[Delivery]]:
            return LaneHandler(
                partial(due_deliveries, kind),
                lambda lease, deliveries: deliver(DeliveryQueue(lease, deliveries)),
                _LIGHT_WORK_AT_ONCE,
            )

        handlers: dict[LaneKind, LaneHandler[Any]] = {
            LaneKind.INTAKE: LaneHandler(intake.first_step, intake.run, _LIGHT_WORK_AT_ONCE),
            LaneKind.LOOP: LaneHandler(loop.next_step, loop.run, settings.limits.concurrent_runs),
            LaneKind.SCHEDULE: LaneHandler(creators_of, scheduler.run, _LIGHT_WORK_AT_ONCE),
            LaneKind.POSTS: couriers(LaneKind.POSTS),
            LaneKind.EXTRAS: couriers(LaneKind.EXTRAS),
        }
        self._database, self._definition = door.database, definition
        self._eraser = Eraser(door)
        self._worker = Worker(door.database, settings.limits.lease, handlers)

    @property
    def is_ready(self) -> bool:
        return self._worker.has_started and self._database.is_up and not self._loop.draining

    async def run(self) -> None:
        """Work until cancelled."""
        await self._database.transact_until_up(schedules.declare, self._definition.settings)
        await self._database.transact_until_up(count_past_calls, self._definition.snapshot())
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._eraser.enforce(self._definition.settings.retention))
            await self._worker.run()

    async def drain(self, grace: float) -> None:
        self._loop.draining = True
        await self._worker.drain(grace)
