"""What was spent."""

from collections.abc import Collection
from dataclasses import dataclass

from sayso.agent.definition.definition import Definition
from sayso.authority.budgets import BudgetPeriod, periods_for
from sayso.facade.conversations import FrontDoor
from sayso.store import usage
from sayso.store.engine.database import Transaction
from sayso.store.usage import BudgetStanding, By, UsageLine, UsageScope

__all__ = ["Account", "AccountLine", "BudgetStanding", "UsageLine", "UsageReports", "UsageScope"]

_MOST = 10


@dataclass(frozen=True)
class AccountLine:
    line: UsageLine
    budgets: list[BudgetStanding]


@dataclass(frozen=True)
class Account:
    """This month in one scope."""

    scope: UsageScope
    total: AccountLine
    parts: dict[By, list[AccountLine]]
    is_cut: bool


class UsageReports:
    def __init__(self, definition: Definition, door: FrontDoor) -> None:
        self._definition = definition
        self._transact = door.database.transact

    async def lines(self, scope: UsageScope) -> list[UsageLine]:
        """The total, and then every channel, person and day."""

        def read(tx: Transaction) -> list[UsageLine]:
            kinds: tuple[By, ...] = ("total", "channel", "person", "day")
            return [line for by in kinds for line in usage.lines(tx, scope, by)]

        return await self._transact(read)

    async def accounts(self, user: str, channel: str | None, *, is_admin: bool) -> list[Account]:
        """What this person may see. `channel` is where they asked, if anywhere."""

        def read(tx: Transaction) -> list[Account]:
            month = tx.now.replace(day=1, hour=0, minute=0, second=0, microsecond=0)
            wanted: dict[UsageScope, list[By]] = {}
            if channel:
                wanted[UsageScope(month, channel=channel)] = [] if is_admin else ["day"]
            wanted[UsageScope(month, person=user)] = [] if is_admin else ["channel", "day"]
            if is_admin:
                wanted[UsageScope(month)] = ["channel", "person", "day"]
            return [self._account(tx, scope, kinds, channel) for scope, kinds in wanted.items()]

        return await self._transact(read)

    def _account(
        self, tx: Transaction, scope: UsageScope, kinds: list[By], asked_in: str | None
    ) -> Account:
        def entry(line: UsageLine, by: By, owner: str | None) -> AccountLine:
            periods = self._periods(tx, scope, by, owner, asked_in) if owner else []
            return AccountLine(line, [usage.standing(tx, period) for period in periods])

        found = {by: usage.lines(tx, scope, by) for by in kinds}
        # One person's part of a channel's spend is not what the channel's budget counts.
        parts = {
            by: [entry(line, by, None if scope.person else line.key) for line in lines[:_MOST]]
            for by, lines in found.items()
        }
        whose: By = "person" if scope.person else "channel"
        total = entry(usage.total(tx, scope), whose, scope.person or scope.channel)
        return Account(scope, total, parts, any(len(lines) > _MOST for lines in found.values()))

    def _periods(
        self, tx: Transaction, scope: UsageScope, by: By, owner: str, asked_in: str | None
    ) -> Collection[BudgetPeriod]:
        def periods(channel: str, person: str) -> list[BudgetPeriod]:
            budget = self._definition.settings.channel(channel).conduct.budget
            return periods_for(budget, "any run", channel, person, tx.now)

        if by != "person":
            return periods(owner, "") if by == "channel" else []
        # Each channel sets its own limit on what a person spends everywhere.
        channels = {*usage.channels_of(tx, owner, scope.since or tx.now), *filter(None, [asked_in])}
        theirs = {
            period for each in channels for period in periods(each, owner) if period.owner == owner
        }
        return sorted(theirs, key=lambda period: period.usd)
