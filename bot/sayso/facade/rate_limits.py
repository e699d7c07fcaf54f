"""One allowance for each Slack method, which all replicas draw on.

A replica counts its calls in memory, and pools the count about once a second while it makes any.
So no call waits for the database, or for another replica.
"""

import asyncio
import time
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import timedelta

from sqlmodel import select

from sayso.facade.conversations import FrontDoor, StoreError
from sayso.store.engine.database import Transaction
from sayso.store.tables import RateLimit

_WINDOW = 60.0
_COST = _WINDOW / 50  # Whatever can be shed is in Slack's Tier 3, of 50 calls a minute.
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
        self._refilled_at[method] = now + _after(1, self._refilled_at[method] - now)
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
        return used < _WINDOW / 2 and not self.blocked_for(method)

    async def share(self, door: FrontDoor) -> None:
        """Until cancelled."""
        while await self._has_news.wait():
            await asyncio.sleep(_POOL_EVERY)
            self._has_news.clear()
            calls, self._unpooled = self._unpooled, Counter()
            blocks = {method: self.blocked_for(method) for method in self._blocked_until}
            with suppress(StoreError):  # Meanwhile each replica goes by its own count.
                self._adopt(await door.database.transact(_pool, calls, blocks))

    def _adopt(self, totals: dict[str, tuple[float, float]]) -> None:
        now = time.monotonic()
        for method, (used, blocked) in totals.items():
            self._refilled_at[method] = now + _after(self._unpooled[method], used)
            self._blocked_until[method] = max(self._blocked_until[method], now + blocked)


def _after(calls: int, used: float) -> float:
    return min(max(used, 0) + calls * _COST, _WINDOW)


def _pool(
    tx: Transaction, calls: Counter[str], blocks: dict[str, float]
) -> dict[str, tuple[float, float]]:
    """For each method, the seconds until it is refilled, and until Slack takes it again."""
    tx.lock("rate limits")
    rows = {row.method: row for row in tx.exec(select(RateLimit)).all()}
    for method in {*calls, *(method for method, seconds in blocks.items() if seconds)}:
        if method not in rows:
            rows[method] = tx.add(
                RateLimit(method=method, refilled_at=tx.now, blocked_until=tx.now)
            )
        row = rows[method]
        used = _after(calls[method], (row.refilled_at - tx.now).total_seconds())
        row.refilled_at = tx.now + timedelta(seconds=used)
        row.blocked_until = max(
            row.blocked_until, tx.now + timedelta(seconds=blocks.get(method, 0))
        )
    return {
        method: (
            (row.refilled_at - tx.now).total_seconds(),
            (row.blocked_until - tx.now).total_seconds(),
        )
        for method, row in rows.items()
    }
