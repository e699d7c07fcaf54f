"""What was spent, and how long people were waited for, added up by the database."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import case, extract, literal_column, select
from sqlmodel import col, func

from sayso.authority.budgets import BudgetPeriod
from sayso.domain.transitions import WaitKind, WaitState
from sayso.store.engine.database import Transaction
from sayso.store.tables import Allowance, Run, Thread, Usage, Wait

By = Literal["total", "channel", "person", "day"]


@dataclass(frozen=True)
class UsageScope:
    since: datetime | None = None
    until: datetime | None = None
    channel: str | None = None
    person: str | None = None


@dataclass(frozen=True)
class UsageLine:
    by: By
    key: str
    """The channel, the person or the day in UTC. Empty for the total, and for nobody's runs."""
    requests: int = 0
    unpriced_requests: int = 0
    cost: int = 0
    """In millionths of a US dollar."""
    prompt_tokens: int = 0
    cache_read_tokens: int = 0
    output_tokens: int = 0
    approved: int = 0
    denied: int = 0
    expired: int = 0
    waits: int = 0
    """Cards and questions that have closed."""
    seconds_waited: int = 0

    @property
    def cache_hit_rate(self) -> float | None:
        return self.cache_read_tokens / self.prompt_tokens if self.prompt_tokens else None

    @property
    def approval_rate(self) -> float | None:
        cards = self.approved + self.denied + self.expired
        return self.approved / cards if cards else None


@dataclass(frozen=True)
class BudgetStanding:
    """A budget in its present period."""

    kind: str
    usd: float
    """With whatever has been allowed again."""
    cost: int | None
    """None for the budget that each run has to itself."""


def total(tx: Transaction, scope: UsageScope) -> UsageLine:
    return next(iter(lines(tx, scope, "total")), UsageLine("total", ""))


def lines(tx: Transaction, scope: UsageScope, by: By) -> list[UsageLine]:
    """The latest day first, or else the dearest."""
    found: dict[str, UsageLine] = {}
    for query in (_spending(tx, scope, by), _waiting(tx, scope, by)):
        for row in tx.connection().execute(query.group_by(literal_column("1"))).mappings():
            sums: Any = {name: round(value or 0) for name, value in row.items() if name != "key"}
            found[row["key"]] = replace(found.get(row["key"], UsageLine(by, row["key"])), **sums)
    if by == "day":
        return sorted(found.values(), key=lambda line: line.key, reverse=True)
    return sorted(found.values(), key=lambda line: (-line.cost, line.key))


def channels_of(tx: Transaction, person: str, since: datetime) -> Collection[str]:
    theirs = select(col(Usage.channel)).where(col(Usage.user) == person, col(Usage.at) >= since)
    return [channel for (channel,) in tx.exec(theirs.distinct())]


def standing(tx: Transaction, period: BudgetPeriod) -> BudgetStanding:
    if period.since is None:
        return BudgetStanding(period.kind, period.usd, None)
    allowance = tx.get(Allowance, period.key)
    usd = period.usd * (1 + (allowance.extra if allowance else 0))
    return BudgetStanding(period.kind, usd, spent_from(tx, period))


def spent_from(tx: Transaction, period: BudgetPeriod) -> int:
    """What a daily or monthly budget has paid for in its present period."""
    assert period.since is not None
    owner = col(Usage.user if period.kind == "user_day_usd" else Usage.channel)
    spent = select(func.sum(Usage.cost)).where(owner == period.owner, col(Usage.at) >= period.since)
    return int(tx.exec(spent).one()[0] or 0)


def _spending(tx: Transaction, scope: UsageScope, by: By) -> Any:
    prompt = col(Usage.input_tokens) + Usage.cache_read_tokens + Usage.cache_write_tokens
    return _grouped(tx, scope, by, Usage.channel, Usage.user, Usage.at).add_columns(
        func.count(col(Usage.id)).label("requests"),
        _count(col(Usage.cost).is_(None)).label("unpriced_requests"),
        func.sum(Usage.cost).label("cost"),
        func.sum(prompt).label("prompt_tokens"),
        func.sum(Usage.cache_read_tokens).label("cache_read_tokens"),
        func.sum(Usage.output_tokens).label("output_tokens"),
    )


_FOR_PEOPLE = (
    WaitKind.QUESTION,
    WaitKind.APPROVAL,
    WaitKind.CHECKPOINT,
    WaitKind.SIGN_IN,
    WaitKind.VISIT,
    WaitKind.RELEASE,
)
"""The waits in which a run is held up by a person."""


def _waiting(tx: Transaction, scope: UsageScope, by: By) -> Any:
    opened, closed, kind = col(Wait.opened_at), col(Wait.closed_at), col(Wait.kind)
    seconds: Any = (func.julianday(closed) - func.julianday(opened)) * 86_400
    if tx.is_postgres:
        seconds = extract("epoch", closed) - extract("epoch", opened)
    outcomes = [
        _count((kind == WaitKind.APPROVAL) & (col(Wait.state) == state)).label(state.value)
        for state in (WaitState.APPROVED, WaitState.DENIED, WaitState.EXPIRED)
    ]
    return (
        _grouped(tx, scope, by, Thread.channel, Run.starter, opened)
        .add_columns(*outcomes, func.count().label("waits"))
        .add_columns(func.sum(seconds).label("seconds_waited"))
        .select_from(Wait)
        .join(Run, col(Run.id) == Wait.run_id)
        .join(Thread, col(Thread.id) == Wait.thread_id)
        .where(closed.is_not(None), kind.in_(_FOR_PEOPLE))
    )


def _grouped(tx: Transaction, scope: UsageScope, by: By, channel: Any, person: Any, at: Any) -> Any:
    """The rows in scope, with the key as the first column."""
    day = func.to_char(func.timezone("UTC", at), "YYYY-MM-DD") if tx.is_postgres else func.date(at)
    key = {"total": literal_column("''"), "channel": channel, "person": person, "day": day}[by]
    query = select(key.label("key"))
    if scope.since:
        query = query.where(at >= scope.since)
    if scope.until:
        query = query.where(at < scope.until)
    if scope.channel:
        query = query.where(channel == scope.channel)
    if scope.person:
        query = query.where(person == scope.person)
    return query


def _count(condition: Any) -> Any:
    return func.count(case((condition, 1)))
