"""The agent's parts, put together."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

import structlog

from sayso.agent.approval.lookups import FactFinder
from sayso.agent.approval.totals import count_past_calls
from sayso.agent.definition.definition import Definition
from sayso.agent.loop import Loop
from sayso.agent.polling import Poller
from sayso.agent.services import Services
from sayso.domain.directory import Directory
from sayso.facade.conversations import FrontDoor
from sayso.facade.retention import Eraser
from sayso.intake.reader import Intake
from sayso.intake.scheduler import Scheduler, creators_of
from sayso.model.client import Model
from sayso.runtime.outbox import Delivery, DeliveryQueue, due_deliveries
from sayso.runtime.worker import LaneHandler, Worker
from sayso.settings import Settings
from sayso.store import schedules
from sayso.store.admin import wake_runs
from sayso.store.engine.database import Transaction
from sayso.store.tables import LaneKind
from sayso_tools.contract import Tool

log = structlog.get_logger()

# Reading input and delivering notices are quick, and never wait for a run's place.
_LIGHT_WORK_AT_ONCE = 256
_POLLS_AT_ONCE = 32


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
        self.fact_finder = FactFinder(definition, directory)
        services = Services(definition, model, directory, self.fact_finder)
        self.note_gap = services.gaps.note
        """To be called when events flow again, after a time in which some may have been lost."""
        intake = Intake(services)
        loop = self._loop = Loop(services)
        scheduler, poller = Scheduler(definition, directory), Poller(services)

        def couriers(kind: LaneKind) -> LaneHandler[list[Delivery]]:
            return LaneHandler(
                partial(due_deliveries, kind),
                lambda lease, deliveries: deliver(DeliveryQueue(lease, services, deliveries)),
                _LIGHT_WORK_AT_ONCE,
            )

        handlers: dict[LaneKind, LaneHandler[Any]] = {
            LaneKind.INTAKE: LaneHandler(intake.first_step, intake.run, _LIGHT_WORK_AT_ONCE),
            LaneKind.LOOP: LaneHandler(loop.next_step, loop.run, settings.limits.concurrent_runs),
            LaneKind.SCHEDULE: LaneHandler(creators_of, scheduler.run, _LIGHT_WORK_AT_ONCE),
            LaneKind.JOBS: LaneHandler(poller.next_due, poller.run, _POLLS_AT_ONCE),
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
        await self._database.transact_until_up(self._declare_schedules)
        await self._database.transact_until_up(count_past_calls, self._definition.snapshot())
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._eraser.enforce(self._definition.settings.retention))
            await self._worker.run()

    async def adopt(self, settings: Settings, tools: Callable[[], Mapping[str, Tool]]) -> None:
        """Go by these settings from now on. `tools` gives theirs, which servers may change."""
        transact = self._database.transact_until_up
        self.fact_finder.prepare_for(settings)
        await transact(count_past_calls, Definition(settings, tools()))
        self._definition.adopt(settings, tools())
        try:
            await transact(count_past_calls, self._definition.snapshot())  # Any in between.
            await transact(wake_runs, None)
            await transact(self._declare_schedules)
        except Exception:  # The settings are in force all the same.
            log.exception("could not bring the record into line with the config")

    async def drain(self, grace: float) -> None:
        self._loop.draining = True
        await self._worker.drain(grace)

    def _declare_schedules(self, tx: Transaction) -> None:
        """As they are by now, since a reload can overtake start-up."""
        schedules.declare(tx, self._definition.settings)
