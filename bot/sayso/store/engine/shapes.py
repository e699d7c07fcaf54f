"""Each table's columns, and the statements that load and save one of its rows."""

from functools import cache
from operator import itemgetter
from typing import Any

from sqlalchemy import JSON, Table, bindparam, insert, update
from sqlmodel import select

from sayso.store.engine.query import Query
from sayso.store.engine.statements import KEY_PREFIX, Statement
from sayso.store.tables.rows import Row


class TableShape:
    def __init__(self, rows: type[Row]) -> None:
        self._table: Table = rows.__table__  # type: ignore[attr-defined]
        self.columns = tuple(self._table.columns.keys())
        self.json_columns = [each.name for each in self._table.c if isinstance(each.type, JSON)]
        self.key = tuple(self._table.primary_key.columns.keys())
        self.key_of = itemgetter(*self.key)
        """Takes a row's values by name."""
        self.key_in = itemgetter(*map(self.columns.index, self.key))
        """Takes them in the order of the columns."""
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
        is_it = [self._table.c[name] == bindparam(KEY_PREFIX + name) for name in self.key]
        values: dict[str, Any] = {name: bindparam(name) for name in changed}
        return Statement(update(self._table).where(*is_it).values(values))


@cache
def shape_of(rows: type[Row]) -> TableShape:
    return TableShape(rows)
