"""One allowance for each Slack method, which all replicas draw on.

A replica counts its calls in memory, and pools the count about once a second while it makes any.
So no call waits for the database, or for another replica.
"""

import asyncio
import time
from collections import Counter, defaultdict
from contextlib import suppress

from sayso.facade.conversations import FrontDoor, StoreError
from sayso.store.rate_limits import WINDOW, pool, used_after

_POOL_EVERY = 1


class RateLimits:
    """An allowance refills steadily, so its use is the time that it would take to fill again."""

    def __init__(self) -> None:
        self._refilled_at = defaultdict[str, float](float)
        self._blocked_until = defaultdict[str, float](float)
        self._unpooled = Counter[str]()
        self._has_news = asyncio.Event()

    def count(self, method: str) -> None:
        now = time.monotonic()
        self._refilled_at[method] = now + used_after(1, self._refilled_at[method] - now)
        self._unpooled[method] += 1
        self._has_news.set()

    def block(self, method: str, seconds: float) -> None:
        """Slack has refused a call, and said for how long."""
        self._blocked_until[method] = time.monotonic() + seconds
        self._has_news.set()

    def blocked_for(self, method: str) -> float:
        return max(self._blocked_until[method] - time.monotonic(), 0)

    def has_spare(self, method: str) -> bool:
        """For calls that people can do without. Half of each allowance is kept for the rest."""
        used = self._refilled_at[method] - time.monotonic()
        return used < WINDOW / 2 and not self.blocked_for(method)

    async def share(self, door: FrontDoor) -> None:
        """Until cancelled."""
        while await self._has_news.wait():
            await asyncio.sleep(_POOL_EVERY)
            self._has_news.clear()
            calls, self._unpooled = self._unpooled, Counter()
            blocks = {method: self.blocked_for(method) for method in self._blocked_until}
            with suppress(StoreError):  # Meanwhile each replica goes by its own count.
                self._adopt(await door.database.transact(pool, calls, blocks))

    def _adopt(self, totals: dict[str, tuple[float, float]]) -> None:
        now = time.monotonic()
        for method, (used, blocked) in totals.items():
            self._refilled_at[method] = now + used_after(self._unpooled[method], used)
            self._blocked_until[method] = max(self._blocked_until[method], now + blocked)
