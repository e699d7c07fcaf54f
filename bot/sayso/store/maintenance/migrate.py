"""Opening a database: one server per SQLite file, and a schema that is up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout
from sqlalchemy import inspect

from sayso.store.engine.database import Database, StoreError, Transaction

if TYPE_CHECKING:
    from alembic.config import Config

_PACKAGE = Path(__file__).parents[2]
_SHIPPED = _PACKAGE / "migrations"
_MIGRATIONS = _SHIPPED if _SHIPPED.is_dir() else _PACKAGE.parents[1] / "alembic"


def alembic_config() -> "Config":
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    return config


async def migrate(database: Database) -> None:
    try:
        await database.transact(upgrade)
    except database.errors as error:
        raise database.unusable(error) from error


async def require_readable(database: Database) -> None:
    """Refuse a database that is damaged or from a newer release, and leave an older one be."""
    try:
        await database.transact(is_behind)
    except database.errors as error:
        raise database.unusable(error) from error


def upgrade(tx: Transaction) -> None:
    tx.lock("migrations")
    if is_behind(tx):
        from alembic import command  # It would take 11 MB for as long as the process lives.

        config = alembic_config()
        config.attributes["connection"] = tx.connection()
        command.upgrade(config, "head")


def is_behind(tx: Transaction) -> bool:
    """A migration's file starts with its revision. A database that is ahead is an error."""
    revisions = sorted(file.name[:4] for file in _MIGRATIONS.glob("versions/*.py"))
    connection, current = tx.connection(), None
    if inspect(connection).has_table("alembic_version"):
        current = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if current not in (None, *revisions):
        raise StoreError("The database was written by a newer release of Sayso. Upgrade Sayso.")
    return current != revisions[-1]


@contextmanager
def sole_server(file: Path) -> Iterator[None]:
    """Keep a second `sayso run` off a SQLite file. The lock ends with the process."""
    lock = FileLock(f"{file.resolve()}.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise StoreError(
            f"Another `sayso run` is using {file}. Stop it first. Only PostgreSQL takes replicas."
        ) from None
    except OSError as error:
        raise StoreError(f"Cannot use the database at {file}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()
