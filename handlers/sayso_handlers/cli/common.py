"""What the commands share."""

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


@contextmanager
def configured(path: Path) -> Iterator["Settings"]:
    """Load the settings. A problem that an admin can fix ends the command with a message."""
    from sayso.front_door import StoreError
    from sayso.redaction import Redactor
    from sayso.settings import ConfigError, load_settings
    from sayso_handlers.logs import configure_logging

    try:
        settings = load_settings(path)
    except ConfigError as error:
        fail(str(error))
    redactor = Redactor(settings.secret_values)
    configure_logging(redactor)
    try:
        yield settings
    except (ConfigError, StoreError) as error:
        fail(redactor.text(str(error)))
