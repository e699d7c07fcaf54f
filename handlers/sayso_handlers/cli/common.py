"""What the commands share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

if TYPE_CHECKING:
    from sayso.settings import Settings

DEFAULT_CONFIG = Path("sayso.toml")

ConfigOption = Annotated[Path, typer.Option("--config", help="The config file.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def fail(message: str) -> NoReturn:
    typer.echo(f"sayso: {message}", err=True)
    raise typer.Exit(1)


def adopt(settings: "Settings") -> None:
    """Keep these settings' secrets out of the log, and let tools read their keys from .env."""
    from sayso.redaction import Redactor
    from sayso_handlers.logs import configure_logging

    configure_logging(Redactor(settings.secret_values))
    for name, value in settings.dotenv.items():
        os.environ.setdefault(name, value)


@contextmanager
def configured(path: Path) -> Iterator["Settings"]:
    """Load the settings. A problem that an admin can fix ends the command with a message."""
    from sayso.front_door import StoreError
    from sayso.redaction import Redactor
    from sayso.settings import ConfigError, load_settings

    try:
        settings = load_settings(path)
    except ConfigError as error:
        fail(str(error))
    adopt(settings)
    try:
        yield settings
    except (ConfigError, StoreError) as error:
        fail(Redactor(settings.secret_values).text(str(error)))


def print_columns(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())
