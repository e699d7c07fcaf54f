"""One transaction, and the rows that it has handed out.

It is an identity map: a row is loaded once, and whatever was changed on it is saved before its
table is queried and at the end. Nothing is kept from one transaction to the next.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from enum import StrEnum, auto
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar, cast, overload

import structlog
from sqlalchemy import Connection, Executable, func
from sqlalchemy import Select as AnySelect
from sqlalchemy.exc import DBAPIError
from sqlmodel import select
from sqlmodel.sql.expression import SelectOfScalar

from sayso.store.engine.query import Query
from sayso.store.engine.shapes import shape_of
from sayso.store.engine.statements import Statement, Values
from sayso.store.tables import Lane, Thread
from sayso.store.tables.frozen import frozen
from sayso.store.tables.rows import Row

log = structlog.get_logger()

K = TypeVar("K")
R = TypeVar("R", bound=Row)
T = TypeVar("T")

NOTIFY_CHANNEL = "sayso"


class Signal(StrEnum):
    """A nudge to every process. Losing one only delays work."""

    DUE = auto()
    REVOKED = auto()


class Results(list[T]):
    rowcount = 0

    def all(self) -> list[T]:
        return self

    def first(self) -> T | None:
        return self[0] if self else None

    def one(self) -> T:
        (only,) = self
        return only


class _Loaded(NamedTuple):
    row: Any
    saved: dict[str, Any]
    """Its values as the database has them."""


@lru_cache(maxsize=10_000)
def _report_once(record: str, error: str) -> None:
    log.error("passing over a record that cannot be read", record=record, error=error)


class Transaction:
    def __init__(self, connection: Connection, now: datetime) -> None:
        self.now = now
        self._connection = connection
        self._dialect = connection.dialect
        self._driver = cast(Any, connection.connection.driver_connection)
        self._cursor = self._driver.cursor()
        self._loaded: dict[type[Row], dict[Any, _Loaded]] = defaultdict(dict)
        self._locked: set[tuple[type[Row], Any]] = set()
        self._read_early: dict[str, list[tuple[type[Row], Any]]] = defaultdict(list)
        """By thread, its rows that were read without its lock."""
        self.is_postgres = self._dialect.name == "postgresql"
        self.signals: set[Signal] = set()
        self.woken: set[Lane] = set()
        """Lanes that were given a due time. Workers are signalled, unless one sees to them."""
        self.after_commit: list[Callable[[], None]] = []
        self.after_rollback: list[Callable[[], None]] = []

    def lock(self, name: str) -> None:
        """Queue behind any other transaction that holds this name, as all do on SQLite."""
        if self.is_postgres:
            self.exec(select(func.pg_advisory_xact_lock(func.hashtext(name))))

    def share_lock(self, name: str) -> bool:
        """Keep `lock` out until this transaction ends. False, at once, if someone holds it."""
        sharing = select(func.pg_try_advisory_xact_lock_shared(func.hashtext(name)))
        return not self.is_postgres or bool(self.exec(sharing).one())

    def get(self, table: type[R], key: Any, *, lock: bool = False, fresh: bool = False) -> R | None:
        """With `lock` or `fresh`, a row that was loaded before is brought up to date.

        Locking a thread does that for all its rows, which the last holder may have changed.
        """
        if lock and self.is_postgres and (table, key) not in self._locked:
            self._locked.add((table, key))
            fresh = True
        loaded = self._loaded[table].get(key)
        if fresh or loaded is None:
            if loaded:
                self._save(*loaded)
            loaded = self._load(table, key, lock=lock)
            if lock and table is Thread:
                for early in self._read_early.pop(key, ()):
                    self.get(*early, fresh=True)
        return cast(R, loaded.row) if loaded else None

    def get_one(self, table: type[R], key: Any, *, lock: bool = False, fresh: bool = False) -> R:
        if (row := self.get(table, key, lock=lock, fresh=fresh)) is None:
            raise LookupError(f"There is no such {table.__name__}.")
        return row

    def fetch(self, query: Query[T], /, **parameters: Any) -> Sequence[T]:
        """Rows that were loaded before keep their values. So lock their thread first."""
        self._flush(query.table)
        found, read = self._run(query, parameters), query.compiled(self._dialect).read
        if not query.gives_rows:
            return [read(values)[0] for values in found]
        loaded, key_in = self._loaded[query.table], shape_of(query.table).key_in
        return [
            (loaded.get(key_in(values)) or self._adopt(query.table, read(values))).row
            for values in found
        ]

    def readable(self, read: Callable[[K], T], keys: Iterable[K]) -> Iterator[T]:
        """For work across threads, which passes over a record that cannot be read."""
        for key in keys:
            try:
                yield read(key)
            except (DBAPIError, self._dialect.loaded_dbapi.Error):
                raise
            except Exception as error:
                _report_once(str(key), type(error).__name__)

    def add(self, row: R) -> R:
        """Insert it now, which keeps the order that foreign keys need."""
        table, values = type(row), vars(row)
        shape = shape_of(table)
        if shape.has_unique_index:  # A row may have had to make room.
            self._flush(table)
        if shape.is_serial and self.is_postgres:
            ((values["id"],),) = self._run(shape.insert_for_id, values)
        else:
            self._run(shape.insert, values)
            if shape.is_serial:  # SQLite's RETURNING would double the cost.
                values["id"] = self._cursor.lastrowid
        self._loaded[table][shape.key_of(values)] = _Loaded(row, dict(values))
        return row

    def merge(self, row: R) -> R:
        """Insert it, or give its values to the row that has its key."""
        if (known := self.get(type(row), shape_of(type(row)).key_of(vars(row)))) is None:
            return self.add(row)
        vars(known).update(vars(row))
        return known

    @overload
    def exec(self, statement: SelectOfScalar[T]) -> Results[T]: ...
    @overload
    def exec(self, statement: Executable, rows: Sequence[Values] | None = None) -> Results[Any]: ...
    def exec(self, statement: Any, rows: Sequence[Values] | None = None) -> Results[Any]:
        """Any statement, built for the occasion. Rows in hand do not see what it changes."""
        self.flush()
        result = self._connection.execute(statement, rows)
        if not isinstance(statement, AnySelect):
            changed = Results(result if result.returns_rows else ())
            changed.rowcount = result.rowcount
            return changed
        selected = [each["expr"] for each in statement.column_descriptions]
        found: list[Any] = [*result]
        if any(isinstance(each, type) for each in selected):
            found = [self._regroup(selected, [*values]) for values in found]
        return Results(
            (each[0] for each in found) if isinstance(statement, SelectOfScalar) else found
        )

    def connection(self) -> Connection:
        self.flush()
        return self._connection

    def flush(self) -> None:
        for table in self._loaded:
            self._flush(table)

    def commit(self) -> None:
        self.flush()
        if self.woken:
            self.signals.add(Signal.DUE)
        for signal in self.signals if self.is_postgres else ():
            self._driver.execute(f"NOTIFY {NOTIFY_CHANNEL}, '{signal.value}'")
        self._driver.commit()

    def rollback(self) -> None:
        for undo in self.after_rollback:
            undo()
        self._driver.rollback()

    def _flush(self, table: type[Row]) -> None:
        for row, saved in self._loaded[table].values():
            self._save(row, saved)

    def _save(self, row: Row, saved: dict[str, Any]) -> None:
        if (values := vars(row)) != saved:
            shape = shape_of(type(row))
            changed = tuple(name for name in shape.columns if values[name] != saved[name])
            self._run(shape.update(changed), values)
            saved.update(values)

    def _load(self, table: type[Row], key: Any, *, lock: bool) -> _Loaded | None:
        shape = shape_of(table)
        query = shape.lock if lock else shape.get
        wanted = dict(zip(shape.key, key if isinstance(key, tuple) else [key], strict=True))
        if found := self._run(query, wanted):
            return self._adopt(table, query.compiled(self._dialect).read(found[0]))
        self._loaded[table].pop(key, None)
        return None

    def _run(self, statement: Statement, parameters: Values) -> list[Any]:
        compiled = statement.compiled(self._dialect)
        cursor = self._cursor.execute(compiled.sql, compiled.parameters(parameters))
        return cursor.fetchall() if compiled.gives_values else []

    def _adopt(self, table: type[Row], values: Sequence[Any]) -> _Loaded:
        """Give values from the database to the one object that stands for their row."""
        shape, rows = shape_of(table), self._loaded[table]
        key, saved = shape.key_in(values), dict(zip(shape.columns, values, strict=True))
        for name in shape.json_columns:
            saved[name] = frozen(saved[name])
        loaded = rows[key] = rows.get(key) or _Loaded(object.__new__(table), {})
        loaded.saved.update(saved)
        vars(loaded.row).update(saved)
        thread_id = saved.get("thread_id")
        if self.is_postgres and thread_id and (Thread, thread_id) not in self._locked:
            self._read_early[thread_id].append((table, key))
        return loaded

    def _regroup(self, selected: list[Any], values: list[Any]) -> tuple[Any, ...]:
        """Make rows of the values that were selected as whole tables."""
        parts = []
        for each in selected:
            width = len(shape_of(each).columns) if isinstance(each, type) else 1
            part, values = values[:width], values[width:]
            parts.append(self._adopt(each, part).row if isinstance(each, type) else part[0])
        return tuple(parts)
