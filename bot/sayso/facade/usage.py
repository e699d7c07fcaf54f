"""The handlers' door to what was spent."""

from collections.abc import Collection
from dataclasses import dataclass

from sayso.authority.budgets import Pot, pots_for
from sayso.facade.conversations import FrontDoor
from sayso.settings import Settings
from sayso.store import usage
from sayso.store.engine.database import Transaction
from sayso.store.usage import By, Line, Scope, Standing

__all__ = ["Account", "Entry", "Line", "Scope", "Standing", "Usage"]

_MOST = 10


@dataclass(frozen=True)
class Entry:
    line: Line
    budgets: list[Standing]


@dataclass(frozen=True)
class Account:
    """This month in one scope."""

    scope: Scope
    total: Entry
    parts: dict[By, list[Entry]]
    is_cut: bool


class Usage:
    def __init__(self, settings: Settings, door: FrontDoor) -> None:
        self._settings = settings
        self._transact = door.database.transact

    async def lines(self, scope: Scope) -> list[Line]:
        """The total, and then every channel, person and day."""

        def read(tx: Transaction) -> list[Line]:
            kinds: tuple[By, ...] = ("total", "channel", "person", "day")
            return [line for by in kinds for line in usage.lines(tx, scope, by)]

        return await self._transact(read)

    async def accounts(self, user: str, channel: str | None, *, is_admin: bool) -> list[Account]:
        """What this person may see. `channel` is where they asked, if anywhere."""

        def read(tx: Transaction) -> list[Account]:
            month = tx.now.replace(day=1, hour=0, minute=0, second=0, microsecond=0)
            wanted: dict[Scope, list[By]] = {}
            if channel:
                wanted[Scope(month, channel=channel)] = [] if is_admin else ["day"]
            wanted[Scope(month, person=user)] = [] if is_admin else ["channel", "day"]
            if is_admin:
                wanted[Scope(month)] = ["channel", "person", "day"]
            return [self._account(tx, scope, kinds, channel) for scope, kinds in wanted.items()]

        return await self._transact(read)

    def _account(self, tx: Transaction, scope: Scope, kinds: list[By], here: str | None) -> Account:
        def entry(line: Line, by: By, owner: str | None) -> Entry:
            pots = self._pots(tx, scope, by, owner, here) if owner else []
            return Entry(line, [usage.standing(tx, pot) for pot in pots])

        found = {by: usage.lines(tx, scope, by) for by in kinds}
        # One person's part of a channel's spend is not what the channel's budget counts.
        parts = {
            by: [entry(line, by, None if scope.person else line.key) for line in lines[:_MOST]]
            for by, lines in found.items()
        }
        whose: By = "person" if scope.person else "channel"
        total = entry(usage.total(tx, scope), whose, scope.person or scope.channel)
        return Account(scope, total, parts, any(len(lines) > _MOST for lines in found.values()))

    def _pots(
        self, tx: Transaction, scope: Scope, by: By, owner: str, here: str | None
    ) -> Collection[Pot]:
        def pots(channel: str, person: str) -> list[Pot]:
            budget = self._settings.channel(channel).conduct.budget
            return pots_for(budget, "any run", channel, person, tx.now)

        if by != "person":
            return pots(owner, "") if by == "channel" else []
        # Each channel sets its own limit on what a person spends everywhere.
        channels = {*usage.channels_of(tx, owner, scope.since or tx.now), *filter(None, [here])}
        theirs = {pot for each in channels for pot in pots(each, owner) if pot.owner == owner}
        return sorted(theirs, key=lambda pot: pot.usd)
