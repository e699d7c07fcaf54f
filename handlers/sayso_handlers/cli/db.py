"""`sayso db backup` and `sayso db copy`."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sayso_handlers.cli.common import (
    DEFAULT_CONFIG,
    ConfigOption,
    configured,
    fail,
    require_database,
)

if TYPE_CHECKING:
    from sayso.settings import Settings

app = typer.Typer(help="Back up a SQLite database, or move it to PostgreSQL.", no_args_is_help=True)


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="A file that does not exist yet.")],
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Write a snapshot of the SQLite database. The server may be running."""
    from sayso.facade.backup import back_up

    with configured(config) as settings:
        _require_sqlite(settings)
        asyncio.run(back_up(settings, file))
    typer.echo(f"Backed up to {file}.")


@app.command()
def copy(
    url: Annotated[str, typer.Argument(help="An empty PostgreSQL database.")],
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Copy the SQLite database to PostgreSQL. Stop the server first."""
    from sayso.facade.backup import copy_to

    with configured(config) as settings:
        _require_sqlite(settings)
        rows = asyncio.run(copy_to(settings, url))
    typer.echo(f"Copied {rows} rows. Set SAYSO_DATABASE_URL to that address, and start Sayso.")


def _require_sqlite(settings: "Settings") -> None:
    if settings.env.database_file is None:
        fail("This is for SQLite, and SAYSO_DATABASE_URL names PostgreSQL. Use pg_dump.")
    require_database(settings)
