"""The open connections, and how a transaction begins on one.

Behind a pooler, each transaction may run in another session. So all that a transaction needs is set
as it begins, and ends with it. A pooler also has few sessions to lend, and may lend one for as long
as a connection lasts. So connections to it are given up soon.
"""

import math
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, cast

from sqlalchemy import Connection, Engine

from sayso.store.engine.clock import SteadyClock

_USES_OF_A_POOLED_LINK = 50  # Then whoever is waiting for its session gets a turn.


@dataclass
class DatabaseLink:
    connection: Connection
    driver: Any
    uses: int = 0
    is_pooled: bool = False


class Connections:
    def __init__(self, engine: Engine, lease: float) -> None:
        self._engine = engine
        self._is_postgres = engine.dialect.name == "postgresql"
        self._idle: deque[DatabaseLink] = deque()
        self._clock = SteadyClock()
        # A frozen replica must lose its locks before its successor comes for them.
        timeout = f"SET LOCAL idle_in_transaction_session_timeout = {math.ceil(lease * 500)}"
        # Replicas' clocks differ, so they all go by the database's.
        self._opening = f"BEGIN; {timeout}; SELECT now(), pg_backend_pid()"
        self.is_direct = False
        """Whether the newest connection reached PostgreSQL with no pooler in between."""

    def begin(self) -> tuple[DatabaseLink, datetime]:
        """Start a transaction, and tell its time. A connection that has died is replaced."""
        while link := self._take_idle():
            try:
                return link, self._begin_on(link)
            except self._engine.dialect.loaded_dbapi.Error:
                if not self._is_postgres:
                    raise
        connection = self._engine.connect()
        link = DatabaseLink(connection, connection.connection.driver_connection)
        return link, self._begin_on(link)

    def give_back(self, link: DatabaseLink, *, is_usable: bool = True) -> None:
        link.uses += 1
        is_surplus = link.is_pooled and (bool(self._idle) or link.uses >= _USES_OF_A_POOLED_LINK)
        if is_usable and not (is_surplus or link.connection.invalidated):
            self._idle.append(link)
        else:
            link.connection.invalidate()

    def close(self) -> None:
        while link := self._take_idle():
            link.connection.invalidate()
        self._engine.dispose()

    def _take_idle(self) -> DatabaseLink | None:
        with suppress(IndexError):  # Threads share the deque, so looking first would be a race.
            return self._idle.pop()
        return None

    def _begin_on(self, link: DatabaseLink) -> datetime:
        try:
            return self._begin_postgres(link) if self._is_postgres else self._begin_sqlite(link)
        except BaseException:
            self.give_back(link, is_usable=False)
            raise

    def _begin_sqlite(self, link: DatabaseLink) -> datetime:
        # A plain BEGIN fails, rather than waits, when a reader turns into a writer.
        link.driver.execute("BEGIN IMMEDIATE")
        return self._clock.now()

    def _begin_postgres(self, link: DatabaseLink) -> datetime:
        """In one message, so that no transaction is ever open without its timeout."""
        now, process = link.driver.execute(self._opening, prepare=False).set_result(-1).fetchone()
        if not link.uses:
            # A pooler greets a client before it has chosen a session, so it makes up a process id.
            link.is_pooled = process != link.driver.info.backend_pid
            self.is_direct = not link.is_pooled
            if link.is_pooled:
                link.driver.prepare_threshold = None
        return cast(datetime, now).astimezone(UTC)
