"""Slack's request budgets, as buckets that refill steadily."""

import math
import time
from typing import NamedTuple


class Rate(NamedTuple):
    per_minute: int
    burst: int
    per_channel: bool = False


TIER_2 = Rate(per_minute=20, burst=20)
TIER_3 = Rate(per_minute=50, burst=50)
TIER_4 = Rate(per_minute=100, burst=100)
POSTING = Rate(per_minute=60, burst=10, per_channel=True)


class RateLimiter:
    def __init__(self) -> None:
        self._full_again_at: dict[tuple[str, str], float] = {}

    def admit(self, method: str, channel: str, rate: Rate) -> int:
        """Count a call and return 0, or return the seconds it must wait."""
        bucket = (method, channel if rate.per_channel else "")
        now, cost = time.monotonic(), 60 / rate.per_minute
        backlog = max(self._full_again_at.get(bucket, now) - now, 0)
        if (wait := backlog - (rate.burst - 1) * cost) > 0:
            return math.ceil(wait)
        self._full_again_at[bucket] = now + backlog + cost
        return 0
