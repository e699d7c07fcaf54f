"""`sayso ask`."""

import io
import json
import sys
from contextlib import suppress
from decimal import Decimal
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
            print_answer(go_ahead.arguments)  # If it fails, Sayso hears that nothing was done.
    except NoGoAhead as ending:
        _say(str(ending))
        raise typer.Exit(ending.status) from None
    _say(str(go_ahead))


def print_answer(answer: dict[str, Any]) -> None:
    try:
        if sys.stdout is None:
            raise OSError("it is closed")
        typer.echo(json.dumps(answer))
    except OSError as error:
        sys.stdout = io.StringIO()  # Or the flush at exit would fail too, and change the status.
        raise NoGoAhead(AskStatus.ERROR, f"Could not write to standard output: {error}.") from error


def timeout_seconds(written: str) -> float:
    try:
        return parse_duration(written)
    except ValueError as error:
        raise NoGoAhead(AskStatus.USAGE, f"--timeout: {error}.") from error


def _arguments(written: str) -> dict[str, Any]:
    """Approvers must see just what the script wrote, since it may act on its own copy."""
    with suppress(ValueError, ArithmeticError, RecursionError):
        arguments = json.loads(written, parse_float=_exact, object_pairs_hook=_without_repeats)
        if isinstance(arguments, dict):
            # Python also reads NaN, and text that is not Unicode.
            json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode()
            return arguments
    raise NoGoAhead(AskStatus.USAGE, '--args: expected a JSON object, such as {"service": "api"}.')


def _exact(number: str) -> float:
    if Decimal(repr(float(number))) != Decimal(number):
        raise NoGoAhead(AskStatus.USAGE, f"--args: {number} would be rounded. Put it in quotes.")
    return float(number)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise NoGoAhead(AskStatus.USAGE, "--args: an object has the same key twice.")
    return dict(pairs)


def _write(file: Path | None, text: str) -> None:
    try:
        if file:
            file.write_text(text)
    except OSError as error:
        raise NoGoAhead(AskStatus.USAGE, f"--id-file: {error}.") from error


def _say(words: str) -> None:
    with suppress(OSError):  # A terminal that has gone must not keep the card from being cancelled.
        typer.echo(f"sayso: {words}", err=True)
