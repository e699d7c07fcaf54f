"""The handlers' door to copies of a SQLite database: a backup, and the move to PostgreSQL."""

import asyncio
from contextlib import closing
from pathlib import Path

from sqlalchemy.exc import ArgumentError, DBAPIError

from sayso.facade.conversations import StoreError, open_front_door
from sayso.redaction import Redactor
from sayso.settings import Settings
from sayso.settings.environment import read_environment
from sayso.store.engine.database import Database
from sayso.store.maintenance import sqlite_file
from sayso.store.maintenance.copying import copy_all
from sayso.store.maintenance.migrate import is_behind

_PATIENCE = 3600.0
_NOT_POSTGRES = "Expected the target as postgresql://USER:PASSWORD@HOST/NAME."


async def back_up(settings: Settings, target: Path) -> None:
    """It does not migrate, so a backup before an upgrade suits the release that is running."""
    with closing(Database(settings.env.database_url, settings.limits.lease)) as database:
        try:
            await database.transact(is_behind)  # For its refusal of a newer database.
        except DBAPIError as error:
            raise database.unusable(error) from error
        await asyncio.to_thread(sqlite_file.back_up, database, target)


async def copy_to(settings: Settings, url: str) -> int:
    """Returns the number of rows. It takes a server's lock, so that none can be running."""
    if not url.lower().startswith(("postgres://", "postgresql://")):
        raise StoreError(_NOT_POSTGRES)
    there = read_environment({"SAYSO_DATABASE_URL": url}, Path())
    try:
        target = Database(there.database_url, _PATIENCE)
    except (ArgumentError, ValueError):
        raise StoreError(_NOT_POSTGRES) from None
    with closing(target):
        try:
            async with open_front_door(settings, serving=True) as door:
                return await door.database.transact(copy_all, target)
        except StoreError as error:
            raise StoreError(Redactor(there.secret_values()).text(str(error))) from None
