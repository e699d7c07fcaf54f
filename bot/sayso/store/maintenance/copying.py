"""Copying every record from SQLite into PostgreSQL."""

from sqlalchemy import MetaData, Table, func, literal, select, text
from sqlmodel import SQLModel

import sayso.store.tables  # noqa: F401 - fills the metadata
from sayso.store.engine.database import Database, StoreError, Transaction
from sayso.store.maintenance.migrate import upgrade

_ROWS_AT_ONCE = 100  # A row can be a megabyte.
_PATIENCE = 3600.0


def open_target(url: str) -> Database:
    return Database(url, _PATIENCE)


def copy_all(source: Transaction, target: Database) -> int:
    """One transaction makes the tables and fills them. Returns the number of rows."""
    try:
        with target.transaction() as tx:
            upgrade(tx)
            _require_empty(tx)
            rows = sum(_copy(table, source, tx) for table in SQLModel.metadata.sorted_tables)
    except target.errors as error:
        raise StoreError(f"Nothing was copied. {target.unusable(error)}") from error
    return rows


def _require_empty(tx: Transaction) -> None:
    found = MetaData()
    found.reflect(tx.connection())
    for name, table in found.tables.items():
        any_row = select(literal(1)).select_from(table).limit(1)
        if name != "alembic_version" and tx.connection().scalar(any_row):
            raise StoreError(f"Nothing was copied. The target is not empty: {name} has rows.")


def _copy(table: Table, source: Transaction, target: Transaction) -> int:
    count, into = 0, target.connection()
    in_order = select(table).order_by(text("rowid"))  # A skill's call comes before its steps.
    for rows in source.connection().execute(in_order).mappings().partitions(_ROWS_AT_ONCE):
        into.execute(table.insert(), [dict(row) for row in rows])
        count += len(rows)
    if (serial := table.autoincrement_column) is not None and count:
        sequence = func.pg_get_serial_sequence(table.name, serial.name)
        into.execute(select(func.setval(sequence, func.max(serial))))
    return count
