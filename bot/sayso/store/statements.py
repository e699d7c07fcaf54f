"""Statements that are compiled once, and then go straight to the driver."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Generic, TypeVar

from sqlalchemy import ClauseElement, Dialect, Table, bindparam, insert, update
from sqlalchemy.sql.compiler import SQLCompiler
from sqlmodel import select
from sqlmodel.sql.expression import SelectOfScalar

from sayso.store.rows import Row

T = TypeVar("T")


class Statement:
    def __init__(self, clause: ClauseElement) -> None:
        self._clause: Any = clause
        self._compiled: dict[str, _Compiled] = {}

    def compiled(self, dialect: Dialect) -> "_Compiled":
        if dialect.name not in self._compiled:
            self._compiled[dialect.name] = _Compiled(self._clause, dialect)
        return self._compiled[dialect.name]


class Query(Statement, Generic[T]):
    """Of one table's rows, or of one column. Its `bindparam`s are its parameters."""

    def __init__(self, clause: SelectOfScalar[T]) -> None:
        super().__init__(clause)
        (selected,) = clause.column_descriptions
        self.table: type[Row] = selected["entity"]
        self.gives_rows = selected["expr"] is self.table


class _Compiled:
    def __init__(self, clause: Any, dialect: Dialect) -> None:
        compiled: SQLCompiler = clause.compile(dialect=dialect)
        self.sql = str(compiled)
        self._is_positional = compiled.positional
        self._binds = [
            (
                name,
                bind.required,
                bind.value,
                bind.type.dialect_impl(dialect).bind_processor(dialect),
            )
            for name in compiled.positiontup or compiled.bind_names.values()
            for bind in [compiled.binds[name]]
        ]
        readers = (
            column.type.dialect_impl(dialect).result_processor(dialect, None)
            for column in getattr(clause, "selected_columns", ())
        )
        self._readers = [(place, read) for place, read in enumerate(readers) if read]

    def parameters(self, given: Mapping[str, Any]) -> list[Any] | dict[str, Any]:
        values = []
        for name, is_given, constant, convert in self._binds:
            value = given[name] if is_given else constant
            values.append(convert(value) if convert else value)
        if self._is_positional:
            return values
        return {bind[0]: value for bind, value in zip(self._binds, values, strict=True)}

    def read(self, raw: Sequence[Any]) -> list[Any]:
        values = list(raw)
        for place, read in self._readers:
            values[place] = read(values[place])
        return values


class Shape:
    """A table's columns, and the statements for one of its rows."""

    def __init__(self, rows: type[Row]) -> None:
        self._rows = rows
        self._table: Table = rows.__table__  # type: ignore[attr-defined]
        self.columns = tuple(self._table.columns.keys())
        self.key = tuple(self._table.primary_key.columns.keys())
        self.key_places = tuple(map(self.columns.index, self.key))
        self.is_serial = self.key == ("id",) and rows.model_fields["id"].default is None
        self._is_it = [self._table.c[name] == bindparam(f"key_{name}") for name in self.key]
        self.get = Query(select(rows).where(*self._is_it))
        self.lock = Query(select(rows).where(*self._is_it).with_for_update())
        given = [name for name in self.columns if not (self.is_serial and name == "id")]
        adding = insert(self._table).values({name: bindparam(name) for name in given})
        self.insert = Statement(adding.returning(self._table.c.id) if self.is_serial else adding)
        self.update = cache(self._update)

    def where(self, key: tuple[Any, ...]) -> dict[str, Any]:
        return {f"key_{name}": value for name, value in zip(self.key, key, strict=True)}

    def _update(self, changed: tuple[str, ...]) -> Statement:
        values: dict[str, Any] = {name: bindparam(name) for name in changed}
        return Statement(update(self._table).where(*self._is_it).values(values))


@cache
def shape_of(rows: type[Row]) -> Shape:
    return Shape(rows)
