"""The processes that are serving: which config each has, and having them read it again."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence

from sayso.domain.reloads import listed
from sayso.facade.admin import Administration
from sayso.facade.conversations import FrontDoor
from sayso.store import replicas
from sayso.store.replicas import ReplicaLine

__all__ = ["ReplicaLine", "Replicas", "who_has_what"]

_ANSWER_SECONDS = 2  # Slack waits three seconds for the whole answer.
_POLL = 0.1


class Replicas:
    def __init__(self, door: FrontDoor) -> None:
        self._transact = door.database.transact
        self.has_news = asyncio.Event()
        """Set when this process should not wait for its next roll call."""

    async def running(self) -> list[ReplicaLine]:
        return await self._transact(replicas.running)

    async def reload(self, admin: Administration, user: str, channel: str) -> str | None:
        """Returns how each fared. None if that takes too long: then it is sent as a hint."""
        deadline = time.monotonic() + _ANSWER_SECONDS
        await admin.require_admin(user, "reload the config", channel)
        request = await self._transact(replicas.ask_to_reload, user, channel)
        self.has_news.set()
        while time.monotonic() < deadline:
            await asyncio.sleep(_POLL)
            if report := await self._transact(replicas.take_report, request):
                return report
        return None


def who_has_what(running: Sequence[ReplicaLine]) -> str:
    names = defaultdict(list)
    for replica in running:
        names[replica.digest].append(replica.name)
    return "; ".join(f"{digest} on {listed(each)}" for digest, each in names.items())
