"""Connections. Every operation is one whole transaction, run off the event loop."""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import Any, Concatenate, ParamSpec, TypeVar

import structlog
from sqlalchemy import Connection, Engine, create_engine, event, func, make_url
from sqlalchemy.exc import DBAPIError, OperationalError
from sqlmodel import Session, select

from sayso.store import disk

log = structlog.get_logger()

P = ParamSpec("P")
T = TypeVar("T")

_NOTIFY_CHANNEL = "sayso"
_POSTGRES_CONNECTIONS = 8
_DEADLOCK = "40P01"
_RETRY = 0.25
_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")
# A link that has gone silent fails within about ten seconds.
_LINK: dict[str, Any] = {
    "connect_timeout": 5,
    "keepalives_idle": 4,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}


class StoreError(Exception):
    """The database cannot be used at the moment. The message is fit to show."""


class Signal(StrEnum):
    """A nudge to every process. Losing one only delays work."""

    DUE = auto()
    REVOKED = auto()


class Transaction(Session):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine, expire_on_commit=False)
        self.is_postgres = engine.dialect.name == "postgresql"
        self.signals: set[Signal] = set()
        self.after_commit: list[Callable[[], None]] = []
        # Replicas' clocks differ, so they all go by the database's.
        self.now: datetime = (
            self.exec(select(func.now())).one().astimezone(UTC)
            if self.is_postgres
            else datetime.now(UTC)
        )

    def lock(self, name: str) -> None:
        """Queue behind any other transaction that holds this name, as all do on SQLite."""
        if self.is_postgres:
            self.exec(select(func.pg_advisory_xact_lock(func.hashtext(name))))


class Database:
    def __init__(self, url: str, lease: float) -> None:
        self.url = make_url(url)
        self.is_postgres = self.url.get_backend_name() == "postgresql"
        self.engine = _postgres(url, lease) if self.is_postgres else _sqlite(url)
        self.on_signal: Callable[[Signal], None] = lambda _: None
        self.failed_at = -math.inf
        """When a transaction last failed for want of the database, on the monotonic clock."""
        self.is_up = True
        self._is_full = False
        self._threads = ThreadPoolExecutor(_POSTGRES_CONNECTIONS if self.is_postgres else 1)

    async def transact(
        self, operation: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        loop = asyncio.get_running_loop()

        def whole() -> T:
            if self._is_full:  # Reads would succeed, and pass for a recovery.
                disk.prove_room(self.engine)
                self._is_full = False
            with Transaction(self.engine) as tx:
                result = operation(tx, *args, **kwargs)
                if self.is_postgres:
                    for signal in tx.signals:
                        tx.exec(select(func.pg_notify(_NOTIFY_CHANNEL, signal.value)))
                tx.commit()
            # Sent from this thread, since whoever awaited the commit may have been cancelled.
            for signal in tx.signals:
                loop.call_soon_threadsafe(self.on_signal, signal)
            for report in tx.after_commit:
                report()
            return result

        while True:
            try:
                result = await loop.run_in_executor(self._threads, copy_context().run, whole)
            except DBAPIError as error:
                if getattr(error.orig, "sqlstate", None) == _DEADLOCK:
                    continue  # It was undone, and the other side has gone on.
                if isinstance(error, OperationalError) or error.connection_invalidated:
                    self.is_up, self.failed_at = False, time.monotonic()
                    self._is_full |= disk.is_full(error)
                    raise self.unusable(error) from error
                raise
            self.is_up = True
            return result

    async def insist(
        self, operation: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Wait out an outage. A commit can succeed unseen, so the operation must bear a repeat."""
        while True:
            try:
                return await self.transact(operation, *args, **kwargs)
            except StoreError:
                await asyncio.sleep(_RETRY)

    async def listen(self) -> None:
        """Pass on other replicas' signals until cancelled."""
        if not self.is_postgres:
            return
        import psycopg

        address = self.url.set(drivername="postgresql").render_as_string(hide_password=False)
        while True:
            try:
                connecting = psycopg.AsyncConnection.connect(address, autocommit=True, **_LINK)
                async with await connecting as link:
                    await link.execute(f"LISTEN {_NOTIFY_CHANNEL}")
                    for signal in Signal:  # Any may have been missed.
                        self.on_signal(signal)
                    async for note in link.notifies():
                        self.on_signal(Signal.REVOKED if note.payload == "revoked" else Signal.DUE)
            except psycopg.Error as error:
                log.warning("database notifications interrupted", error=str(error))
                self.on_signal(Signal.DUE)  # So that an outage is noticed at once.
                await asyncio.sleep(1)

    def unusable(self, error: DBAPIError) -> StoreError:
        place = self.url.render_as_string() if self.is_postgres else self.url.database
        cause = str(error.orig).strip().partition("\n")[0]
        advice = ". Is its disk full? Nothing stored is lost." if disk.is_full(error) else ""
        return StoreError(f"Cannot use the database at {place}: {cause}{advice}")

    def close(self) -> None:
        self._threads.shutdown()
        self.engine.dispose()


def _sqlite(url: str) -> Engine:
    engine = create_engine(url, connect_args={"timeout": 10}, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.isolation_level = None
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A plain BEGIN fails, rather than waits, when a reader turns into a writer.
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    return engine


def _postgres(url: str, lease: float) -> Engine:
    # A frozen replica must lose its row locks before its successor comes for them.
    options = f"-c idle_in_transaction_session_timeout={int(lease * 500)}"
    return create_engine(
        url,
        pool_size=_POSTGRES_CONNECTIONS,
        pool_pre_ping=True,
        hide_parameters=True,
        connect_args={"options": options, **_LINK},
    )
