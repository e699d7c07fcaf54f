"""What people say and click, on its way in. When a call returns, its input is safely stored.

Storing is not all that happens. An input wakes its thread's intake lane, and the worker takes the
first step of a woken lane in the same transaction (`Database.run_woken_lanes`).
"""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from datetime import datetime

from sayso import telemetry
from sayso.domain.events import EventKind
from sayso.domain.inputs import AnyClick, Click, Message, Stop
from sayso.domain.notices import Hint, Notice
from sayso.intake.stop import stop_on_arrival
from sayso.redaction import Redactor
from sayso.settings import Settings
from sayso.store import reports, routing
from sayso.store.backlog import Backlog, measure
from sayso.store.engine.database import Database, StoreError, Transaction
from sayso.store.maintenance.migrate import migrate, sole_server
from sayso.store.reports import LiveThread, RunReport
from sayso.store.tables import Call, Wait
from sayso.store.thread import ThreadState

__all__ = ["Backlog", "FrontDoor", "LiveThread", "RunReport", "StoreError", "open_front_door"]


class FrontDoor:
    """The open database, as handlers hold it. The rest of the facade is built on one."""

    def __init__(self, database: Database, redactor: Redactor) -> None:
        self.database = database
        self._redactor = redactor

    async def hear(self, message: Message) -> bool:
        """False if the message is none of the bot's business. A repeat is harmless."""
        clean = Message.model_validate(self._redactor.value(message.model_dump()))
        return await self.database.transact_ahead(lambda tx: _hear(tx, clean))

    async def click(self, channel: str, key: str, click: AnyClick) -> bool:
        """Store a click and, as far as that needs no look-up, act on it in the same commit.

        For Approve, intake signs the card and a pass of the loop marks the call as started, so
        the tool may be running by the time this returns.

        False if the click names nothing on record. A repeat of `key` is harmless.
        """
        clean = type(click).model_validate(self._redactor.value(click.model_dump()))
        return await self.database.transact_ahead(lambda tx: _click(tx, channel, key, clean))

    async def notice_of(self, wait_id: str) -> Notice | None:
        """A wait's card or question as it stands now, to build a modal from."""
        return await self.database.transact_ahead(lambda tx: _notice_of(tx, wait_id))

    async def note_refusal(self, wait_id: str, user: str, why: str) -> None:
        """Put on record a click that a handler has turned down."""
        await self.database.transact(_note_refusal, wait_id, user, why)

    async def hint(self, wait_id: str, click: Click, text: str) -> None:
        """Answer a click on a wait's message in private, as soon as Slack allows."""
        await self.database.transact(_hint, wait_id, click, text)

    async def live_threads(self, before: datetime | None, limit: int) -> list[LiveThread]:
        return await self.database.transact(reports.live_threads, before, limit)

    async def backlog(self) -> Backlog:
        return await self.database.transact(measure)

    async def runs(self, limit: int | None, id_prefix: str = "") -> list[RunReport]:
        return await self.database.transact(reports.list_runs, limit, id_prefix)

    async def run_in(self, channel: str, root_ts: str) -> RunReport | None:
        """The latest run in a Slack thread, with its trace."""
        return await self.database.transact(reports.run_in, channel, root_ts)

    async def trace(self, run_id: str) -> RunReport:
        return await self.database.transact(reports.trace_run, run_id)


def _hear(tx: Transaction, message: Message) -> bool:
    return _arrived(routing.file_message(tx, message), is_stop=message.command == "stop")


def _click(tx: Transaction, channel: str, key: str, click: AnyClick) -> bool:
    return _arrived(routing.file_click(tx, channel, key, click), is_stop=isinstance(click, Stop))


def _notice_of(tx: Transaction, wait_id: str) -> Notice | None:
    wait = tx.get(Wait, wait_id)
    return ThreadState(tx, wait.thread_id).outbox.notice(wait_id) if wait else None


def _note_refusal(tx: Transaction, wait_id: str, user: str, why: str) -> None:
    wait = tx.get_one(Wait, wait_id)
    call = tx.get(Call, wait.call_id) if wait.call_id else None
    ThreadState(tx, wait.thread_id).log_event(
        EventKind.REFUSED, call=call, actor=user, input="modal", why=why
    )


def _hint(tx: Transaction, wait_id: str, click: Click, text: str) -> None:
    outbox = ThreadState(tx, tx.get_one(Wait, wait_id).thread_id).outbox
    outbox.send(Hint(to=click.user, text=text, people=[]), click.thread_ts, channel=click.channel)


def _arrived(filed: routing.Filed | None, *, is_stop: bool) -> bool:
    if filed is None:
        return False
    thread, item = filed
    if item is None:
        telemetry.ignored("duplicate", thread=thread.id)
    elif is_stop:
        stop_on_arrival(thread, item)
    return True


@asynccontextmanager
async def open_front_door(settings: Settings, *, serving: bool = False) -> AsyncIterator[FrontDoor]:
    """Open and migrate the database. Only one process may be `serving` a SQLite file."""
    with ExitStack() as stack:
        if serving and settings.env.database_file:
            stack.enter_context(sole_server(settings.env.database_file))
        if (file := settings.env.database_file) and not file.exists():
            with suppress(OSError):  # Opening it says what is wrong.
                file.touch(mode=0o600)  # SQLite gives its other files the same.
        database = Database(settings.env.database_url, settings.limits.lease)
        stack.callback(database.close)
        await migrate(database)
        yield FrontDoor(database, Redactor(settings.secret_values))
