"""Schedules. Every change checks the person's rights itself."""

from dataclasses import replace

from sayso.domain.ids import is_dm
from sayso.facade.admin import Administration, Refused
from sayso.facade.conversations import FrontDoor
from sayso.store import schedules
from sayso.store.paging import Page
from sayso.store.schedules import ScheduleLine

__all__ = ["VERBS", "Page", "ScheduleLine", "Schedules"]

VERBS = ("pause", "resume", "delete")


class Schedules:
    def __init__(self, admin: Administration, door: FrontDoor) -> None:
        self._admin = admin
        self._transact = door.database.transact

    async def of_channel(self, channel: str, page: int = 0) -> Page[ScheduleLine]:
        return await self._transact(schedules.page, page, channel=channel)

    async def of_person(self, user: str, page: int, *, is_admin: bool) -> Page[ScheduleLine]:
        """An admin gets everyone's, but not what others asked for in a DM."""
        found = await self._transact(schedules.page, page, creator=None if is_admin else user)
        lines = [
            replace(line, prompt="") if is_dm(line.channel) and user not in line.creators else line
            for line in found.lines
        ]
        return replace(found, lines=lines)

    async def change(self, user: str, verb: str, name: str, channel: str | None = None) -> bool:
        """False if it was so already. Given a channel, only its schedules are found."""
        if (line := await self._transact(schedules.find, name, channel)) is None:
            raise Refused("I have no such schedule here. It may have ended or been deleted.")
        if user not in line.creators:
            await self._admin.require_admin(user, f"{verb} someone else's schedule", line.channel)
        if verb == "pause":
            return await self._transact(schedules.pause, line.id, f"{user} paused it.", user)
        if verb == "resume":
            return await self._transact(schedules.resume, line.id, user)
        if line.is_declared:
            answer = "That schedule is declared in the config. Remove it there, or pause it."
            await self._admin.refuse(user, "delete a schedule", line.channel, "declared", answer)
        return await self._transact(schedules.end, line.id, user)
