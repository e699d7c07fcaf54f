"""Copies of a SQLite database: a backup, and the move to PostgreSQL."""

import asyncio
from contextlib import closing
from pathlib import Path

from sayso.facade.conversations import StoreError, open_front_door
from sayso.redaction import Redactor
from sayso.settings import Environment, Settings
from sayso.settings.database_url import POSTGRES_FORM, names_postgres, read_database_url
from sayso.store.engine.database import Database
from sayso.store.maintenance import sqlite_file
from sayso.store.maintenance.copying import copy_all, open_target
from sayso.store.maintenance.migrate import require_readable


async def back_up(settings: Settings, target: Path) -> None:
    """It does not migrate, so a backup before an upgrade suits the release that is running."""
    with closing(Database(settings.env.database_url, settings.limits.lease)) as database:
        await require_readable(database)
        await asyncio.to_thread(sqlite_file.back_up, database, target)


async def copy_to(settings: Settings, url: str) -> int:
    """Returns the number of rows. It takes a server's lock, so that none can be running."""
    if not names_postgres(url):
        raise StoreError(f"Expected the target as {POSTGRES_FORM}.")
    try:
        there = Environment(database_url=read_database_url(url, Path())[0])
    except ValueError as problem:
        raise StoreError(f"The target's URL is wrong: {problem}") from None
    with closing(open_target(there.database_url)) as target:
        try:
            async with open_front_door(settings, serving=True) as door:
                return await door.database.transact(copy_all, target)
        except StoreError as error:
            raise StoreError(Redactor(there.secret_values()).text(str(error))) from None
