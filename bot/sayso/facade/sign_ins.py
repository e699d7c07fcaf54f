"""What the pages of a sign-in need of the record. The tokens are elsewhere."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sayso.agent.run.sign_ins import CONNECT_PATH
from sayso.agent.run.waits import close_wait
from sayso.domain.events import EventKind
from sayso.domain.transitions import WaitState
from sayso.facade.conversations import FrontDoor
from sayso.store import sign_ins
from sayso.store.engine.database import Transaction
from sayso.store.tables import Event, LaneKind, Wait
from sayso.store.thread import ThreadState

__all__ = ["CONNECT_PATH", "AwaitedSignIn", "SignIns"]


@dataclass(frozen=True)
class AwaitedSignIn:
    owner: str
    """A person, or EVERYONE."""
    connection: str
    challenge: dict[str, Any] | None


class SignIns:
    def __init__(self, door: FrontDoor) -> None:
        self._database = door.database

    async def awaited(self, wait_id: str) -> AwaitedSignIn | None:
        """Whom a link was made for. It stays good after its call has stopped waiting."""
        return await self._database.transact(_awaited, wait_id)

    async def latest_wait(self, owner: str, connection: str) -> str:
        """The id of the one that has opened last, if any call is waiting."""

        def find(tx: Transaction) -> str:
            waits = sign_ins.waiting_for(tx, owner, connection)
            return max(waits, key=lambda wait: wait.opened_at).id if waits else ""

        return await self._database.transact(find)

    async def finished(self, owner: str, connection: str, by: str) -> None:
        """Once the tokens are stored. Calls that were waiting go on. A repeat is harmless."""
        await self._database.transact(_finished, owner, connection, by)

    async def of_owner(self, owner: str) -> dict[str, datetime]:
        """Since when each of their connections has stood."""
        return await self._database.transact(
            lambda tx: {row.connection: row.at for row in sign_ins.of_owner(tx, owner)}
        )

    async def ended(self, owner: str, connection: str, by: str | None) -> None:
        """Once the tokens are gone."""
        await self._database.transact(_ended, owner, connection, by)


def _awaited(tx: Transaction, wait_id: str) -> AwaitedSignIn | None:
    if (wait := tx.get(Wait, wait_id)) is None or wait.account is None:
        return None
    owner, _, connection = wait.account.partition(":")
    return AwaitedSignIn(owner, connection, wait.job_state)


def _finished(tx: Transaction, owner: str, connection: str, by: str) -> None:
    _log(tx, EventKind.CONNECTED, owner, connection, by)
    for wait in sign_ins.record(tx, owner, connection, by):
        thread = ThreadState(tx, wait.thread_id)
        if wait.state is WaitState.OPEN:
            close_wait(thread, wait, WaitState.ANSWERED, by=by)
            thread.wake(LaneKind.LOOP)


def _ended(tx: Transaction, owner: str, connection: str, by: str | None) -> None:
    if sign_ins.forget(tx, owner, connection):
        _log(tx, EventKind.DISCONNECTED, owner, connection, by)


def _log(tx: Transaction, kind: EventKind, owner: str, connection: str, by: str | None) -> None:
    data = {"owner": owner, "connection": connection}
    tx.add(Event(kind=kind, channel=None, actor=by, data=data, at=tx.now))
