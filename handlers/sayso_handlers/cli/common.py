"""What the commands share."""

import os
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

if TYPE_CHECKING:
    from sayso.facade.conversations import FrontDoor
    from sayso.settings import Settings

DEFAULT_CONFIG = Path("sayso.toml")

ConfigOption = Annotated[Path, typer.Option("--config", help="The config file.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
_WHEN = "A date or a time in UTC, or a duration ago, such as 7d."
SinceOption = Annotated[str | None, typer.Option(help=_WHEN)]
UntilOption = Annotated[str | None, typer.Option(help=f"{_WHEN} A date is included.")]


def fail(message: str) -> NoReturn:
    typer.echo(f"sayso: {message}", err=True)
    raise typer.Exit(1)


def adopt(settings: "Settings", *, serving: bool = False) -> None:
    """Keep these settings' secrets out of the log, and let tools read their keys from .env."""
    from sayso.redaction import Redactor
    from sayso.settings import ConfigError
    from sayso_handlers.logs import configure_logging

    for name, value in settings.dotenv.items():
        os.environ.setdefault(name, value)
    try:
        configure_logging(Redactor(settings.secret_values), serving=serving)
    except ConfigError as error:
        fail(str(error))


@contextmanager
def configured(
    path: Path, *, serving: bool = False, draft: Path | None = None
) -> Iterator["Settings"]:
    """Load the settings. A problem that an admin can fix ends the command with a message."""
    from sayso.facade.conversations import StoreError
    from sayso.redaction import Redactor
    from sayso.settings import ConfigError, load_settings

    def message(error: Exception) -> str:
        """A mistake in a draft is reported under the draft's name."""
        return str(error).replace(f"{path.absolute()}: ", f"{draft}: ") if draft else str(error)

    try:
        settings = load_settings(path, draft=draft)
    except ConfigError as error:
        fail(message(error))
    adopt(settings, serving=serving)
    try:
        yield settings
    except (ConfigError, StoreError) as error:
        fail(Redactor(settings.secret_values).text(message(error)))


def period(since: str | None, until: str | None) -> tuple[datetime | None, datetime | None]:
    start, end = _moment("--since", since), _moment("--until", until, end=True)
    if start and end and start >= end:
        fail("--since must be earlier than --until.")
    return start, end


def _moment(option: str, written: str | None, *, end: bool = False) -> datetime | None:
    from sayso_handlers.cli.moments import parse_moment

    try:
        return None if written is None else parse_moment(written, datetime.now(UTC), end=end)
    except ValueError as error:
        fail(f"{option}: {error}.")


def person_id(written: str) -> str:
    person = written.strip().strip("<@>")
    is_a_name = person.isalpha() and not person.isupper()
    if is_a_name or not re.fullmatch(r"[UW][A-Z0-9]+", person.upper()):
        fail('--person: expected an id such as U012AB3CD. A Slack profile has "Copy member ID".')
    return person.upper()


def require_database(settings: "Settings") -> None:
    """Opening would make an empty one, and a record that is gone must not pass for a clean one."""
    if (file := settings.env.database_file) and not file.exists():
        fail(f"There is no database at {file}. `sayso run` or `sayso migrate` makes one.")


@asynccontextmanager
async def existing_record(settings: "Settings") -> AsyncIterator["FrontDoor"]:
    from sayso.facade.conversations import open_front_door

    require_database(settings)
    async with open_front_door(settings) as door:
        yield door


def print_columns(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())
