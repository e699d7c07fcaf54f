"""What all replicas together have used of each Slack method's allowance, in seconds to refill."""

from collections import Counter
from datetime import timedelta

from sqlmodel import select

from sayso.store.engine.database import Transaction
from sayso.store.tables import RateLimit

WINDOW = 60.0
_COST = WINDOW / 50  # Whatever can be shed is in Slack's Tier 3, of 50 calls a minute.


def used_after(calls: int, used: float) -> float:
    return min(max(used, 0) + calls * _COST, WINDOW)


def pool(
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
        used = used_after(calls[method], (row.refilled_at - tx.now).total_seconds())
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
