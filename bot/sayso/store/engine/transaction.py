"""One transaction, and the rows that it has handed out.

A row is loaded once, and whatever was changed on it is saved before a query that depends on it and
at the end. A JSON value must be replaced, since a change inside it is not seen.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from enum import StrEnum, auto
from itertools import chain, compress
from operator import ne
from typing import Any, TypeVar, cast, overload

from sqlalchemy import Connection, Executable, func
from sqlalchemy import Select as AnySelect
from sqlmodel import select
from sqlmodel.sql.expression import SelectOfScalar

from sayso.store.engine.cache import Cache, CachedAnswer, Loaded
from sayso.store.engine.statements import Query, Statement, Values, shape_of
from sayso.store.tables import Lane, Thread
from sayso.store.tables.rows import Row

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


class Transaction:
    def __init__(self, connection: Connection, cache: Cache) -> None:
        self._connection = connection
        self._dialect = connection.dialect
        self._driver = cast(Any, connection.connection.driver_connection)
        self._cursor = self._driver.cursor()
        self._cache, self._shelves = cache, cache.shelves
        self._in_hand: dict[type[Row], dict[Any, Loaded]] = defaultdict(dict)
        self._locked: set[tuple[type[Row], Any]] = set()
        self._read_early: dict[str, list[tuple[type[Row], Any]]] = defaultdict(list)
        """By thread, its rows that were read without its lock."""
        self._bypassed: set[type[Row]] = set()
        """The tables that may have been changed behind the cache's back."""
        self.is_postgres = self._dialect.name == "postgresql"
        self.signals: set[Signal] = set()
        self.woken: set[Lane] = set()
        """Lanes that were given a due time. Workers are signalled, unless one sees to them."""
        self.after_commit: list[Callable[[], None]] = []
        self.after_rollback: list[Callable[[], None]] = []
        if self.is_postgres:  # Replicas' clocks differ, so they all go by the database's.
            self.now: datetime = self._driver.execute("SELECT now()").fetchone()[0].astimezone(UTC)
            cache.clear()
        else:  # A plain BEGIN fails, rather than waits, when a reader turns into a writer.
            self._driver.execute("BEGIN IMMEDIATE")
            self.now = datetime.now(UTC)
            cache.check(*self._driver.execute("PRAGMA data_version").fetchone())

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
        rows = self._shelves[table].rows
        known = rows.get(key)
        # On PostgreSQL, a row that was missing may have been added since.
        if fresh or (known is None and (self.is_postgres or key not in rows)):
            if known and vars(known.row) != known.saved:
                self._save(*known)
            shape = shape_of(table)
            wanted = dict(zip(shape.key, key if isinstance(key, tuple) else [key], strict=True))
            query = shape.lock if lock else shape.get
            found = self._run(query, wanted)
            read = query.compiled(self._dialect).read
            known = rows[key] = self._adopt(table, read(found[0])) if found else None
            for early in self._read_early.pop(key, ()) if lock and table is Thread else ():
                self.get(*early, fresh=True)
        if known is None:
            return None
        self._in_hand[table][key] = known
        row: R = known.row
        return row

    def get_one(self, table: type[R], key: Any, *, lock: bool = False, fresh: bool = False) -> R:
        if (row := self.get(table, key, lock=lock, fresh=fresh)) is None:
            raise LookupError(f"There is no such {table.__name__}.")
        return row

    def fetch(self, query: Query[T], /, **parameters: Any) -> Sequence[T]:
        """The answer is kept until this connection changes it. So lock what it reads."""
        in_hand, reading = self._in_hand[query.table], query.reading
        for row, saved in in_hand.values():
            if reading(vars(row)) != reading(saved):
                self._save(row, saved)
        if query.by:
            kept = self._shelves[query.table].answers[query]
            answers, asked = kept.setdefault(query.subject(parameters), {}), (*parameters.values(),)
            answer = answers.get(asked) or answers.setdefault(asked, self._ask(query, parameters))
        else:
            answer = self._ask(query, parameters)
        in_hand.update(answer.known)
        return answer.results

    def add(self, row: R) -> R:
        """Insert it now, which keeps the order that foreign keys need."""
        table, values = type(row), vars(row)
        shape, shelf = shape_of(table), self._shelves[table]
        if shape.has_unique_index:  # A row may have had to make room.
            self._flush(table)
        if shape.is_serial and self.is_postgres:
            ((values["id"],),) = self._run(shape.insert_for_id, values)
        else:
            self._run(shape.insert, values)
            if shape.is_serial:  # SQLite's RETURNING would double the cost.
                values["id"] = self._cursor.lastrowid
        key = shape.key_of(values)
        self._in_hand[table][key] = shelf.rows[key] = Loaded(row, dict(values))
        shelf.outdate(values)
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
            self._bypassed.add(table := statement.entity_description["entity"])
            self._shelves[table].answers.clear()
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
        self._bypassed.update(Row.__subclasses__())
        for shelf in self._shelves.values():
            shelf.answers.clear()
        return self._connection

    def flush(self) -> None:
        for table in self._in_hand:
            self._flush(table)

    def commit(self) -> None:
        self.flush()
        if self.woken:
            self.signals.add(Signal.DUE)
        for signal in self.signals if self.is_postgres else ():
            self._driver.execute(f"NOTIFY {NOTIFY_CHANNEL}, '{signal.value}'")
        self._driver.commit()
        for table in self._bypassed:
            self._shelves.pop(table, None)

    def rollback(self) -> None:
        self._cache.clear()
        for undo in self.after_rollback:
            undo()
        self._driver.rollback()

    def _flush(self, table: type[Row]) -> None:
        for row, saved in self._in_hand[table].values():
            if vars(row) != saved:
                self._save(row, saved)

    def _save(self, row: Row, saved: dict[str, Any]) -> None:
        shape, shelf, values = shape_of(type(row)), self._shelves[type(row)], vars(row)
        differs = map(ne, shape.values_of(values), shape.values_of(saved))
        changed = tuple(compress(shape.columns, differs))
        self._run(shape.update(changed), values)
        shelf.outdate(saved, changed)
        shelf.outdate(values, changed)
        saved.update(values)

    def _ask(self, query: Query[Any], parameters: Values) -> CachedAnswer:
        found, read = self._run(query, parameters), query.compiled(self._dialect).read
        if not query.gives_rows:
            return CachedAnswer([read(each)[0] for each in found], {})
        table, key_in = query.table, shape_of(query.table).key_in
        rows = self._shelves[table].rows
        known = {
            (key := key_in(each)): rows.get(key) or self._adopt(table, read(each)) for each in found
        }
        return CachedAnswer([each.row for each in known.values()], known)

    def _run(self, statement: Statement, parameters: Values) -> list[Any]:
        compiled = statement.compiled(self._dialect)
        cursor = self._cursor.execute(compiled.sql, given := compiled.parameters(parameters))
        found = cursor.fetchall() if compiled.gives_values else []
        self._cache.weigh(chain(given, *found))
        return found

    def _adopt(self, table: type[Row], values: Sequence[Any]) -> Loaded:
        shape, rows = shape_of(table), self._shelves[table].rows
        key, saved = shape.key_in(values), dict(zip(shape.columns, values, strict=True))
        known = rows[key] = rows.get(key) or Loaded(object.__new__(table), {})
        known.saved.update(saved)
        vars(known.row).update(saved)
        thread_id = saved.get("thread_id")
        if self.is_postgres and thread_id and (Thread, thread_id) not in self._locked:
            self._read_early[thread_id].append((table, key))
        return known

    def _regroup(self, selected: list[Any], values: list[Any]) -> tuple[Any, ...]:
        parts = []
        for each in selected:
            width = len(shape_of(each).columns) if isinstance(each, type) else 1
            part, values = values[:width], values[width:]
            if isinstance(each, type):
                self._cache.weigh(part)
                known = self._in_hand[each][shape_of(each).key_in(part)] = self._adopt(each, part)
                part = [known.row]
            parts.append(part[0])
        return tuple(parts)
