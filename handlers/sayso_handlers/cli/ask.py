"""`sayso ask`."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from sayso_handlers.cli.endings import AskStatus, NoGoAhead
from sayso_tools.support.durations import parse_duration


def ask(
    action: Annotated[str, typer.Argument(help="What you want to do, such as deploy.")],
    args: Annotated[str, typer.Option(help="Its arguments, as a JSON object.")] = "{}",
    reason: Annotated[str, typer.Option(help="Why, for the approvers.")] = "",
    timeout: Annotated[str, typer.Option(help="Cancel the card after this long.")] = "1h",
    accept_edits: Annotated[
        bool, typer.Option("--accept-edits", help="Go ahead with arguments that were edited.")
    ] = False,
    id_file: Annotated[
        Path | None, typer.Option(help="Write the approval's id here, to report its outcome.")
    ] = None,
) -> None:
    """Ask for approval in Slack, and print the approved arguments. Exits 0 only if approved.

    Reads SAYSO_URL and SAYSO_TOKEN. Other exit statuses: 1 error, 2 bad usage, 3 denied,
    4 expired, 5 unreachable, 6 refused, 7 cancelled, 8 edited, 9 timed out.
    """
    from sayso_handlers.cli.asking import asking

    try:
        arguments, seconds = _arguments(args), timeout_seconds(timeout)
        _write(id_file, "")  # A bad path fails before anyone is asked, and no old id survives.
        with asking(seconds, _say) as asker:
            go_ahead = asker.ask(action, arguments, reason, accept_edits=accept_edits)
            _write(id_file, f"{go_ahead.id}\n")
    except NoGoAhead as ending:
        _say(str(ending))
        raise typer.Exit(ending.status) from None
    _say(str(go_ahead))
    typer.echo(json.dumps(go_ahead.arguments))


def timeout_seconds(written: str) -> float:
    try:
        return parse_duration(written)
    except ValueError as error:
        raise NoGoAhead(AskStatus.USAGE, f"--timeout: {error}.") from error


def _arguments(written: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(arguments := json.loads(written), dict):
            json.dumps(arguments, allow_nan=False)  # Python reads NaN, which JSON lacks.
            return arguments
    raise NoGoAhead(AskStatus.USAGE, '--args: expected a JSON object, such as {"service": "api"}.')


def _write(file: Path | None, text: str) -> None:
    try:
        if file:
            file.write_text(text)
    except OSError as error:
        raise NoGoAhead(AskStatus.USAGE, f"--id-file: {error}.") from error


def _say(words: str) -> None:
    with suppress(OSError):  # A terminal that has gone must not keep the card from being cancelled.
        typer.echo(f"sayso: {words}", err=True)
