"""Statements that are compiled once, and then go straight to the driver."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any, Generic, TypeVar

from sqlalchemy import (
    Boolean,
    ClauseElement,
    Column,
    Dialect,
    Enum,
    Table,
    bindparam,
    insert,
    update,
)
from sqlalchemy.sql import visitors
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.types import TypeEngine
from sqlmodel import select
from sqlmodel.sql.expression import SelectOfScalar
from sqlmodel.sql.sqltypes import UTCDateTime

from sayso.store.tables.rows import Row

T = TypeVar("T")

Values = Mapping[str, Any]

_OF = "of_"  # In an UPDATE, a parameter that is named as a column would be taken as its new value.


class Statement:
    def __init__(self, clause: ClauseElement) -> None:
        self._clause: Any = clause
        self._compiled: dict[str, _Compiled] = {}

    def compiled(self, dialect: Dialect) -> "_Compiled":
        if dialect.name not in self._compiled:
            self._compiled[dialect.name] = _Compiled(self._clause, dialect)
        return self._compiled[dialect.name]


class Query(Statement, Generic[T]):
    """Of one table's rows, or of one value in each, where the columns in `by` have given values.

    Those columns and its `bindparam`s are its parameters.
    """

    def __init__(self, clause: SelectOfScalar[T], *by: str) -> None:
        (selected,) = clause.column_descriptions
        self.table: type[Row] = selected["entity"]
        self.gives_rows = selected["expr"] is self.table
        clause = clause.where(*(getattr(self.table, name) == bindparam(name) for name in by))
        super().__init__(clause)
        self.by = by
        self.subject: Callable[[Values], Any] = itemgetter(*by) if by else lambda _: None
        """Which rows it is about. It takes its parameters, or a row's values."""
        choosing: Any = clause.with_only_columns(bindparam("one")) if self.gives_rows else clause
        self.columns = frozenset(
            c.name for c in visitors.iterate(choosing) if isinstance(c, Column)
        )
        """A change to any other leaves its answer as it is."""
        self.reading = itemgetter(*self.columns)


class _Compiled:
    def __init__(self, clause: Any, dialect: Dialect) -> None:
        compiled: SQLCompiler = clause.compile(dialect=dialect)
        self.sql = str(compiled)
        self.gives_values = bool(len(clause.exported_columns))
        self._is_positional = compiled.positional
        self._places = [*(compiled.positiontup or compiled.bind_names.values())]
        self._names = [name.removeprefix(_OF) for name in self._places]
        binds = [compiled.binds[name] for name in self._places]
        self._constants = {
            name: bind.value
            for name, bind in zip(self._names, binds, strict=True)
            if not bind.required
        }
        writers = (_writer(bind.type, dialect) for bind in binds)
        self._writers = [(place, write) for place, write in enumerate(writers) if write]
        readers = (
            column.type.dialect_impl(dialect).result_processor(dialect, None)
            for column in getattr(clause, "selected_columns", ())
        )
        self._readers = [(place, read) for place, read in enumerate(readers) if read]

    def parameters(self, given: Values) -> list[Any] | dict[str, Any]:
        given = {**given, **self._constants} if self._constants else given
        values = [*map(given.__getitem__, self._names)]
        for place, write in self._writers:
            values[place] = write(values[place])
        return values if self._is_positional else dict(zip(self._places, values, strict=True))

    def read(self, raw: Sequence[Any]) -> list[Any]:
        values = list(raw)
        for place, read in self._readers:
            values[place] = read(values[place])
        return values


def _writer(kind: TypeEngine[Any], dialect: Dialect) -> Callable[[Any], Any] | None:
    if isinstance(kind, UTCDateTime):
        return _time_writer(dialect)
    write = kind.dialect_impl(dialect).bind_processor(dialect)
    if write and isinstance(kind, Enum | Boolean):  # Few values, so each is converted only once.
        return cache(write)
    return write


@cache
def _time_writer(dialect: Dialect) -> Callable[[Any], Any] | None:
    """A transaction writes the same few times over and over."""
    write = UTCDateTime().dialect_impl(dialect).bind_processor(dialect)
    return write and lru_cache(16)(write)


class TableShape:
    """A table's columns, and the statements for one of its rows."""

    def __init__(self, rows: type[Row]) -> None:
        self._table: Table = rows.__table__  # type: ignore[attr-defined]
        self.columns = tuple(self._table.columns.keys())
        self.key = tuple(self._table.primary_key.columns.keys())
        self.key_of = itemgetter(*self.key)
        self.key_in = itemgetter(*map(self.columns.index, self.key))
        self.values_of = itemgetter(*self.columns)
        self.is_serial = self.key == ("id",) and rows.model_fields["id"].default is None
        self.has_unique_index = any(each.unique for each in (*self._table.indexes, *self._table.c))
        self.get = Query(select(rows), *self.key)
        self.lock = Query(select(rows).with_for_update(), *self.key)
        given = [name for name in self.columns if not (self.is_serial and name == "id")]
        adding = insert(self._table).values({name: bindparam(name) for name in given})
        self.insert = Statement(adding.inline())
        self.insert_for_id = Statement(adding.returning(*self._table.primary_key))
        self.update = cache(self._update)

    def _update(self, changed: tuple[str, ...]) -> Statement:
        is_it = [self._table.c[name] == bindparam(_OF + name) for name in self.key]
        values: dict[str, Any] = {name: bindparam(name) for name in changed}
        return Statement(update(self._table).where(*is_it).values(values))


@cache
def shape_of(rows: type[Row]) -> TableShape:
    return TableShape(rows)
