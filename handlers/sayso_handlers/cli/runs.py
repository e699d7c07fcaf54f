"""`sayso runs list` and `sayso runs show`."""

import asyncio
import json
from pathlib import Path
from typing import Annotated, Any

import typer

from sayso_handlers.cli.common import (
    DEFAULT_CONFIG,
    ConfigOption,
    JsonOption,
    configured,
    existing_record,
    fail,
    print_columns,
)
from sayso_handlers.cli.text import words

app = typer.Typer(help="Look at past and present runs.", no_args_is_help=True)


@app.command("list")
def list_runs(
    config: ConfigOption = DEFAULT_CONFIG,
    as_json: JsonOption = False,
    limit: Annotated[int | None, typer.Option(min=1, help="Only this many.")] = None,
) -> None:
    """List runs, newest first."""
    runs = _read(config, limit)
    if as_json:
        typer.echo(json.dumps(runs, indent=2))
    elif not runs:
        typer.echo("No runs yet.")
    else:
        header = ["ID", "STARTED (UTC)", "CHANNEL", "STATUS", "TURNS", "STOP REASON", "REQUEST"]
        print_columns([header, *map(_row, runs)])


@app.command()
def show(
    run_id: Annotated[str, typer.Argument(metavar="ID", help="A run's id, or the start of it.")],
    config: ConfigOption = DEFAULT_CONFIG,
    as_json: JsonOption = False,
) -> None:
    """Show one run, with its transitions and everything that happened in it."""
    runs = _read(config, 2, run_id.strip().lower())
    if len(runs) != 1:
        fail(f"{'More than one' if runs else 'No'} run has an id that starts with {run_id!r}.")
    run = runs[0]
    if as_json:
        typer.echo(json.dumps(run, indent=2))
        return
    events = run.pop("events")
    print_columns([[name.replace("_", " "), words(value)] for name, value in run.items()])
    typer.echo()
    print_columns([[event.pop("at")[11:19], event.pop("kind"), words(event)] for event in events])


def _read(config: Path, limit: int | None, id_prefix: str | None = None) -> list[dict[str, Any]]:
    from sayso.facade.conversations import open_front_door

    # Scripts may list the runs before the first start has made a database.
    opened = open_front_door if id_prefix is None else existing_record

    async def read() -> list[dict[str, Any]]:
        async with opened(settings) as door:
            runs = await door.runs(limit, id_prefix or "")
            if id_prefix is None:
                return runs
            return [run | await door.trace(run["id"]) for run in runs]

    with configured(config) as settings:
        return asyncio.run(read())


def _row(run: dict[str, Any]) -> list[str]:
    started = run["started_at"][:16].replace("T", " ")
    cells = [run["id"], started, run["channel"], run["status"], run["turns"], run["stop_reason"]]
    request = ": ".join(filter(None, [run.get("client"), run["request"]]))
    return [*map(words, cells), words(request)[:50]]
