"""Telling that the database's disk is full, and that it has room again."""

from sayso.store.engine.transaction import Transaction

_POSTGRES_FULL = "53100"
_SQLITE_FULL = ("SQLITE_FULL", "SQLITE_IOERR")  # A quota or a size limit is an I/O error.


def is_full(error: BaseException) -> bool:
    in_sqlite = getattr(error, "sqlite_errorname", "").startswith(_SQLITE_FULL)
    return in_sqlite or getattr(error, "sqlstate", None) == _POSTGRES_FULL


def prove_room(tx: Transaction) -> None:
    """Write about a megabyte and drop it. A few free bytes would only make readiness flicker."""
    if tx.is_postgres:
        fill = "CREATE TEMPORARY TABLE room AS SELECT generate_series(1, 30000)"
    else:
        fill = "CREATE TABLE room AS SELECT zeroblob(1000000)"
    tx.connection().exec_driver_sql(fill)
    tx.connection().exec_driver_sql("DROP TABLE room")
