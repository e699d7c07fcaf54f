"""What the schedule tools may do, and for whom."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import TypeVar

from sayso.agent.execution.executor import Launch
from sayso.agent.services import Services
from sayso.domain.directory import CannotTellYet, LookupFailed, is_admin
from sayso.store import schedules
from sayso.store.lanes.leases import Lease
from sayso.store.schedules import ScheduleLine
from sayso.store.tables import Call, Origin
from sayso.store.thread import ThreadState
from sayso_tools.contract import ToolError
from sayso_tools.support.timing import Timing, check_zone

T = TypeVar("T")

_PAUSES = (1, 2, 4, 8)  # With the look-ups between them, inside a tool's usual timeout.
_UNWELL = "Slack is not answering. Nothing was changed, so it can be tried again later."


@dataclass(frozen=True)
class ScheduleHost:
    lease: Lease
    services: Services
    launch: Launch

    async def requesters_zone(self) -> str:
        if not self.launch.context.requester:
            return "UTC"
        look_up = partial(self.services.directory.person, self.launch.context.requester)
        try:
            return check_zone((await _patiently(look_up)).timezone)
        except CannotTellYet:
            raise ToolError(f"I could not look up the requester's time zone. {_UNWELL}") from None
        except (LookupFailed, ValueError):
            raise ToolError("The requester's time zone is not known. Give one.") from None

    async def check(self, timing: Timing) -> None:
        await self.lease.transact(self._check, timing)

    async def create(self, prompt: str, timing: Timing) -> str:
        def create(thread: ThreadState) -> str:
            call = thread.get(Call, self.launch.call_id)
            thread.tx.lock(f"schedules:{thread.channel}")
            if (made := schedules.made_by(thread.tx, call.id)) is None:
                self._check(thread, timing)
                made = schedules.create(
                    thread.tx, call.id, thread.channel, prompt, timing, call.requesters
                )
            return made.name

        return await self.lease.transact(create)

    def _check(self, thread: ThreadState, timing: Timing) -> None:
        limits = self.services.definition.settings.limits
        if thread.run.origin is not Origin.PERSON:
            raise ToolError("A run that no person started cannot create a schedule.")
        if next(timing.after(thread.now), None) is None:
            raise ToolError(f"That time has passed. It is now {timing.local(thread.now)} there.")
        shortest = timedelta(seconds=limits.schedule_interval)
        # Cron itself cannot go below a minute.
        if (
            limits.schedule_interval > 60
            and (timing.shortest_gap(thread.now) or shortest) < shortest
        ):
            raise ToolError(
                f"Runs must be at least {limits.schedule_interval / 60:g} minutes apart."
            )
        if len(schedules.live(thread.tx, thread.channel)) >= limits.schedules_per_channel:
            limit = limits.schedules_per_channel
            raise ToolError(f"This channel has its {limit} schedules. Cancel one first.")

    async def listing(self) -> list[str]:
        return [*map(_described, await self._in_channel())]

    async def cancel(self, name: str, *, for_real: bool = True) -> str:
        found = next((each for each in await self._in_channel() if each.name == name.strip()), None)
        if found is None:
            raise ToolError("This channel has no such schedule. `list_schedules` gives their ids.")
        if found.is_declared:
            raise ToolError("It comes from the config, so an admin has to remove it there.")
        call = await self.lease.transact(ThreadState.get, Call, self.launch.call_id)
        others = [user for user in call.requesters if user not in found.creators]
        admins, directory = self.services.definition.settings.admins, self.services.directory
        try:
            rights = [await _patiently(partial(is_admin, directory, admins, u)) for u in others]
        except CannotTellYet:
            raise ToolError(f"I could not check who is an admin. {_UNWELL}") from None
        except LookupFailed:
            raise ToolError("I could not check who is an admin.") from None
        if not call.requesters or not all(rights):
            raise ToolError("Only its creators and admins may cancel it.")
        if for_real:
            by = call.requesters[0]
            await self.lease.transact(lambda thread: schedules.end(thread.tx, found.id, by))
        return _described(found)

    async def _in_channel(self) -> list[ScheduleLine]:
        return await self.lease.transact(lambda thread: schedules.live(thread.tx, thread.channel))


async def _patiently(look_up: Callable[[], Awaitable[T]]) -> T:
    for pause in _PAUSES:
        with suppress(CannotTellYet):
            return await look_up()
        await asyncio.sleep(pause)
    return await look_up()


def _described(line: ScheduleLine) -> str:
    state = f" Paused: {line.paused}" if line.paused else ""
    creators = ", ".join(line.creators) or "the admins"
    return f"{line.name}: {line.timing}, for {creators}.{state}\n> {' '.join(line.prompt.split())}"
