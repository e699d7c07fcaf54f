"""One transaction, and the rows that it has handed out.

A row is loaded once, and whatever was changed on it is saved before the next query of its table
and at the end. A JSON value must be replaced, since a change inside it is not seen.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import Any, TypeVar, cast, overload

from sqlalchemy import Connection, Executable, func
from sqlalchemy import Select as AnySelect
from sqlmodel import select
from sqlmodel.sql.expression import SelectOfScalar

from sayso.store.rows import Row
from sayso.store.statements import Query, Statement, shape_of

R = TypeVar("R", bound=Row)
T = TypeVar("T")

NOTIFY_CHANNEL = "sayso"

Key = tuple[Any, ...]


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
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._dialect = connection.dialect
        self._driver = cast(Any, connection.connection.driver_connection)
        self._rows: dict[type[Row], dict[Key, tuple[Any, dict[str, Any]]]] = defaultdict(dict)
        """Each row, and its values as the database has them."""
        self._answers: dict[type[Row], dict[Any, list[Any]]] = defaultdict(dict)
        self._locked: set[tuple[type[Row], Key]] = set()
        self.is_postgres = self._dialect.name == "postgresql"
        self.signals: set[Signal] = set()
        self.after_commit: list[Callable[[], None]] = []
        if self.is_postgres:  # Replicas' clocks differ, so they all go by the database's.
            self.now: datetime = self._driver.execute("SELECT now()").fetchone()[0].astimezone(UTC)
        else:  # A plain BEGIN fails, rather than waits, when a reader turns into a writer.
            self._driver.execute("BEGIN IMMEDIATE")
            self.now = datetime.now(UTC)

    def lock(self, name: str) -> None:
        """Queue behind any other transaction that holds this name, as all do on SQLite."""
        if self.is_postgres:
            self.exec(select(func.pg_advisory_xact_lock(func.hashtext(name))))

    def share_lock(self, name: str) -> bool:
        """Keep `lock` out until this transaction ends. False, at once, if someone holds it."""
        sharing = select(func.pg_try_advisory_xact_lock_shared(func.hashtext(name)))
        return not self.is_postgres or bool(self.exec(sharing).one())

    def get(self, table: type[R], key: Any, *, lock: bool = False, fresh: bool = False) -> R | None:
        """With `lock` or `fresh`, a row that was loaded before is brought up to date."""
        key, shape = key if isinstance(key, tuple) else (key,), shape_of(table)
        fresh |= lock and self.is_postgres and (table, key) not in self._locked
        if not fresh and (known := self._rows[table].get(key)):
            row: R = known[0]
            return row
        if lock:
            self._locked.add((table, key))
        self._flush(table)
        found = self._run(shape.lock if lock else shape.get, shape.where(key))
        return self._adopt(table, found[0], refresh=True) if found else None

    def get_one(self, table: type[R], key: Any, *, lock: bool = False, fresh: bool = False) -> R:
        if (row := self.get(table, key, lock=lock, fresh=fresh)) is None:
            raise LookupError(f"There is no such {table.__name__}.")
        return row

    def fetch(self, query: Query[T], /, **parameters: Any) -> Sequence[T]:
        """The answer is kept until this transaction changes the table. So lock what it reads."""
        table, asked = query.table, (query, *parameters.values())
        self._flush(table)
        if (answer := self._answers[table].get(asked)) is None:
            found = self._run(query, parameters)
            answer = [self._adopt(table, each) if query.gives_rows else each[0] for each in found]
            self._answers[table][asked] = answer
        return answer

    def add(self, row: R) -> R:
        """Insert it now, which keeps the order that foreign keys need."""
        table, values = type(row), row.__dict__
        shape = shape_of(table)
        self._flush(table)  # A row may have had to make room under a unique index.
        returned = self._run(shape.insert, values)
        if shape.is_serial:
            values["id"] = returned[0][0]
        self._rows[table][tuple(values[name] for name in shape.key)] = row, dict(values)
        self._answers.pop(table, None)
        return row

    def merge(self, row: R) -> R:
        """Insert it, or give its values to the row that has its key."""
        shape, values = shape_of(type(row)), row.__dict__
        if (known := self.get(type(row), tuple(values[name] for name in shape.key))) is None:
            return self.add(row)
        known.__dict__.update({name: values[name] for name in shape.columns})
        return known

    @overload
    def exec(self, statement: SelectOfScalar[T]) -> Results[T]: ...
    @overload
    def exec(self, statement: Executable) -> Results[Any]: ...
    def exec(self, statement: Any) -> Results[Any]:
        """Any statement, built for the occasion. Rows in hand do not see what it changes."""
        result = self.connection().execute(statement)
        if not isinstance(statement, AnySelect):
            self._answers.clear()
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
        for table in self._rows:
            self._flush(table)

    def commit(self) -> None:
        self.flush()
        for signal in self.signals if self.is_postgres else ():
            self._driver.execute(f"NOTIFY {NOTIFY_CHANNEL}, '{signal.value}'")
        self._driver.commit()

    def rollback(self) -> None:
        self._driver.rollback()

    def _flush(self, table: type[Row]) -> None:
        for key, (row, saved) in self._rows[table].items():
            if (values := row.__dict__) != saved:
                shape = shape_of(table)
                changed = tuple(name for name in shape.columns if values[name] != saved[name])
                self._run(shape.update(changed), values | shape.where(key))
                saved.update(values)
                self._answers.pop(table, None)

    def _run(self, statement: Statement, parameters: dict[str, Any]) -> list[list[Any]]:
        compiled = statement.compiled(self._dialect)
        cursor = self._driver.execute(compiled.sql, compiled.parameters(parameters))
        return [*map(compiled.read, cursor.fetchall())] if cursor.description else []

    def _adopt(self, table: type[R], values: Sequence[Any], *, refresh: bool = False) -> R:
        shape = shape_of(table)
        key = tuple(values[place] for place in shape.key_places)
        known = self._rows[table].get(key)
        row: R = known[0] if known else table.__new__(table)
        if refresh or not known:
            row.__dict__.update(zip(shape.columns, values, strict=True))
            self._rows[table][key] = row, dict(row.__dict__)
        return row

    def _regroup(self, selected: list[Any], values: list[Any]) -> tuple[Any, ...]:
        parts = []
        for each in selected:
            width = len(shape_of(each).columns) if isinstance(each, type) else 1
            part, values = values[:width], values[width:]
            parts.append(
                self._adopt(each, part, refresh=True) if isinstance(each, type) else part[0]
            )
        return tuple(parts)
