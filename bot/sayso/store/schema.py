"""Opening a database: one server per SQLite file, and a schema that is up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from filelock import FileLock, Timeout

from sayso.store.database import Database, StoreError, Transaction


def alembic_config() -> Config:
    package = Path(__file__).parents[1]
    shipped = package / "migrations"
    folder = shipped if shipped.is_dir() else package.parents[1] / "alembic"
    config = Config()
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


async def migrate(database: Database) -> None:
    try:
        await database.transact(upgrade)
    except database.errors as error:
        raise database.unusable(error) from error


def upgrade(tx: Transaction) -> None:
    tx.lock("migrations")
    refuse_newer(tx)
    config = alembic_config()
    config.attributes["connection"] = tx.connection()
    command.upgrade(config, "head")


def refuse_newer(tx: Transaction) -> None:
    scripts = ScriptDirectory.from_config(alembic_config()).walk_revisions()
    current = MigrationContext.configure(tx.connection()).get_current_revision()
    if current is not None and current not in {script.revision for script in scripts}:
        raise StoreError("The database was written by a newer release of Sayso. Upgrade Sayso.")


@contextmanager
def sole_server(file: Path) -> Iterator[None]:
    """Keep a second `sayso run` off a SQLite file. The lock ends with the process."""
    lock = FileLock(f"{file.resolve()}.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise StoreError(
            f"Another `sayso run` is using {file}. Stop it first, or use PostgreSQL for replicas."
        ) from None
    except OSError as error:
        raise StoreError(f"Cannot use the database at {file}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()
