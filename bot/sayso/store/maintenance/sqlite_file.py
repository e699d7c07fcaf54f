"""What SQLite does to its file outside any transaction. These block, so run them in a thread."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from sayso.store.engine.database import Database, StoreError


def scrub(database: Database, *, rebuild: bool = False) -> None:
    """Deleted text is overwritten with zeros, but the write-ahead log still has the old pages.

    Rebuilding also clears the scraps that rows leave when they move between pages.
    """
    if database.is_postgres:
        return
    try:
        if rebuild:
            _execute(database, "VACUUM")
        is_blocked, *_ = _execute(database, "PRAGMA wal_checkpoint(TRUNCATE)")
    except sqlite3.Error as error:
        raise StoreError(f"Cannot clear old text out of the database's files: {error}") from error
    if is_blocked:
        raise StoreError("Cannot empty the write-ahead log while another program reads it.")


def back_up(database: Database, target: Path) -> None:
    """One consistent snapshot, which holds up no writer."""
    try:
        descriptor = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise StoreError(f"{target} exists, and a backup never overwrites.") from None
    except OSError as error:
        raise StoreError(f"Cannot write {target}: {error.strerror}.") from None
    try:
        _execute(database, "VACUUM INTO ?", str(target.resolve()))
        os.fsync(descriptor)
    except (sqlite3.Error, OSError) as error:
        target.unlink(missing_ok=True)
        raise StoreError(f"Cannot write {target}: {error}.") from None
    finally:
        os.close(descriptor)


def _execute(database: Database, statement: str, *parameters: str) -> Any:
    with closing(database.engine.raw_connection()) as connection:
        cursor = connection.cursor()
        cursor.execute(statement, parameters)
        return cursor.fetchone()
