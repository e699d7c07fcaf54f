"""Every operation is one whole transaction, run off the event loop.

An operation that wakes a lane is not alone in its transaction. In a process that serves,
`run_woken_lanes` follows it and takes those lanes' first steps, which may be a whole pass of the
loop. So a caller that seems only to store something can cause a tool to start when it commits.
"""

import asyncio
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

import structlog
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from sayso.store.engine import disk, engines
from sayso.store.engine.connections import Connections
from sayso.store.engine.known_moves import KnownMoves
from sayso.store.engine.pool import Callback, Pool
from sayso.store.engine.transaction import NOTIFY_CHANNEL, Signal, Transaction

__all__ = ["Database", "Signal", "StoreError", "Transaction"]

log = structlog.get_logger()

P = ParamSpec("P")
T = TypeVar("T")

_POSTGRES_CONNECTIONS = 8
_DEADLOCK = "40P01"
_LIMIT_EXCEEDED = "54"
_RETRY = 0.25
_PATIENCE = 10
_POLL = 0.5
_ADVICE = {  # PgBouncer has one code for all its errors, and libpq has none.
    "statement pooling": "Sayso needs transactions. Set pool_mode to transaction or session.",
    "unsupported startup parameter": (
        "The pooler does not pass that on. Take it out of the URL, and use ALTER ROLE … SET."
    ),
    "invalid connection option": "PostgreSQL has no such option. Take it out of the URL.",
}


class StoreError(Exception):
    """The database cannot be used at the moment. The message is fit to show."""


class _WokenLaneFailed(Exception):
    pass


class Database:
    def __init__(self, url: str, lease: float) -> None:
        try:
            self.url = make_url(url)
            self.is_postgres = self.url.get_backend_name() == "postgresql"
            self.engine = (engines.postgres if self.is_postgres else engines.sqlite)(self.url)
        except (ArgumentError, ValueError) as error:
            raise StoreError(f"The database's URL has an option that is wrong: {error}") from None
        self.on_signal: Callable[[Signal], None] = lambda _: None
        self.run_woken_lanes: Callable[[Transaction], None] | None = None
        """Set by the worker. Should it fail, the operation is run again without it."""
        self.failed_at = -math.inf
        """When a transaction last had to go without the database, on the monotonic clock."""
        self.moves = KnownMoves()
        self._has_failed = False
        self._in_flight = 0
        self._waiting_since = 0.0
        self._patience = min(lease, _PATIENCE)
        self._longest_start = lease / 3
        self._is_full = False
        self._driver: Any = self.engine.dialect.loaded_dbapi
        self.errors: tuple[type[Exception], ...] = (DBAPIError, self._driver.Error)
        self._connections = Connections(self.engine, lease)
        self._pool = Pool(_POSTGRES_CONNECTIONS if self.is_postgres else 1)
        self._reserve = Pool(1) if self.is_postgres else self._pool

    @property
    def is_up(self) -> bool:
        """False after a failure, and while it has long answered nothing that was asked."""
        is_silent = self._in_flight and time.monotonic() - self._waiting_since > self._patience
        return not (self._has_failed or is_silent)

    async def transact(
        self, operation: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._transact(self._pool, lambda tx: operation(tx, *args, **kwargs))

    async def transact_ahead(self, operation: Callable[[Transaction], T]) -> T:
        """Past the queue, for what Slack is waiting to have acknowledged."""
        return await self._transact(self._pool, operation, urgent=True)

    async def transact_in_reserve(self, operation: Callable[[Transaction], T]) -> T:
        """Even if all others wait for locks, so that a busy replica does not lose its leases."""
        return await self._transact(self._reserve, operation, urgent=True)

    async def transact_aside(self, operation: Callable[[Transaction], T]) -> T:
        """For a chore that can succeed while all work is stuck, and so is no sign of health."""
        return await self._transact(self._pool, operation, is_telling=False)

    async def _transact(
        self,
        pool: Pool,
        operation: Callable[[Transaction], T],
        *,
        urgent: bool = False,
        is_telling: bool = True,
    ) -> T:
        run_woken_lanes = self.run_woken_lanes
        while True:
            if not self._in_flight:
                self._waiting_since = time.monotonic()
            self._in_flight += 1
            try:
                result = await pool.run(
                    partial(self._whole, operation, run_woken_lanes), urgent=urgent
                )
            except _WokenLaneFailed as failure:
                if not isinstance(failure.__cause__, self.errors):
                    log.error("a first step failed", exc_info=failure.__cause__)
                run_woken_lanes = None
                continue
            except self.errors as error:
                cause = getattr(error, "orig", error)
                if getattr(cause, "sqlstate", None) == _DEADLOCK:
                    continue  # It was undone, and the other side has gone on.
                if self._is_outage(cause):
                    self._has_failed, self.failed_at = True, time.monotonic()
                    self._is_full |= disk.is_full(cause)
                    raise self.unusable(cause) from error
                raise
            finally:
                self._in_flight -= 1
            if is_telling:
                self._has_failed, self._waiting_since = False, time.monotonic()
            return result

    def _is_outage(self, error: BaseException) -> bool:
        """Both drivers also call some of our own mistakes operational. No retry mends those."""
        is_bad_sql = getattr(error, "sqlite_errorname", None) == "SQLITE_ERROR"
        is_over_a_limit = (getattr(error, "sqlstate", None) or "").startswith(_LIMIT_EXCEEDED)
        is_operational = isinstance(error, self._driver.OperationalError)
        # A pooler that loses its server in mid-answer adds an answer that the driver cannot place.
        is_garbled = self.is_postgres and type(error) is self._driver.InternalError
        is_lost = is_garbled or _is_cut_off(error)
        return is_lost or (is_operational and not (is_bad_sql or is_over_a_limit))

    def _whole(
        self,
        operation: Callable[[Transaction], T],
        run_woken_lanes: Callable[[Transaction], None] | None,
    ) -> tuple[T, list[Callback]]:
        if self._is_full:  # Reads would succeed, and pass for a recovery.
            with self.transaction() as tx:
                disk.prove_room(tx)
            self._is_full = False
        with self.transaction() as tx:
            result = operation(tx)
            if run_woken_lanes and tx.woken:
                try:
                    run_woken_lanes(tx)
                    tx.flush()
                except Exception as error:
                    raise _WokenLaneFailed from error
        return result, [*(partial(self.on_signal, each) for each in tx.signals), *tx.after_commit]

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """On the caller's own thread."""
        asked_at = time.monotonic()
        link, now = self._connections.begin()
        if time.monotonic() - asked_at > self._longest_start:
            self.failed_at = time.monotonic()  # In an outage a pooler stalls, and does not fail.
        tx, is_usable = Transaction(link.connection, now), True
        try:
            yield tx
            tx.commit()
        except BaseException as error:
            is_usable = False
            with suppress(self._driver.Error):
                tx.rollback()
                is_usable = not _is_cut_off(getattr(error, "orig", error))
            raise
        finally:
            self._connections.give_back(link, is_usable=is_usable)

    async def transact_until_up(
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
        while self.is_postgres:
            if self._connections.is_direct:
                await self._hear_notifications()
            else:  # A pooler would leave our LISTEN on a session that it lends to others.
                for signal in Signal:  # One at a time, so that one connection is enough.
                    await asyncio.sleep(_POLL / len(Signal))
                    self.on_signal(signal)

    async def _hear_notifications(self) -> None:
        import psycopg

        try:
            connecting = psycopg.AsyncConnection.connect(**engines.postgres_arguments(self.url))
            async with await connecting as link:
                await link.execute(f"LISTEN {NOTIFY_CHANNEL}")
                for signal in Signal:  # Any may have been missed.
                    self.on_signal(signal)
                async for note in link.notifies():
                    self.on_signal(Signal.REVOKED if note.payload == "revoked" else Signal.DUE)
        except psycopg.Error as error:
            log.warning("database notifications interrupted", error=str(error))
            self.on_signal(Signal.DUE)  # So that an outage is noticed at once.
            await asyncio.sleep(1)

    def unusable(self, error: BaseException) -> StoreError:
        shown = self.url.difference_update_query(["password", "sslpassword"])
        place = shown.render_as_string() if self.is_postgres else self.url.database
        cause = getattr(error, "orig", error)
        why = str(cause).strip().partition("\n")[0]
        advice = next((f". {then}" for words, then in _ADVICE.items() if words in why), "")
        if disk.is_full(cause):
            advice = ". Is its disk full? Nothing stored is lost."
        return StoreError(f"Cannot use the database at {place}: {why}{advice}")

    def close(self) -> None:
        self._pool.close()
        self._reserve.close()
        self._connections.close()


def _is_cut_off(error: BaseException) -> bool:
    """PostgreSQL has ended a session that idled in a transaction, or has become a standby."""
    return getattr(error, "sqlstate", None) in ("25P03", "25006")
