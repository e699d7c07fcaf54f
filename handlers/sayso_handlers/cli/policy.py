"""`sayso policy`."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from sayso_handlers.cli.common import (
    DEFAULT_CONFIG,
    ConfigOption,
    JsonOption,
    SinceOption,
    configured,
    fail,
    period,
)

app = typer.Typer(help="Explain the policy, and test a new one.", no_args_is_help=True)

_SINCE = "30d"


@app.command()
def explain(
    subject: Annotated[
        str, typer.Argument(metavar="TOOL|CALL", help="A tool's name, or a past call's id.")
    ],
    channel: Annotated[
        str | None, typer.Option(help="Imagine a call there: an id, a #name, or dm.")
    ] = None,
    arguments: Annotated[str | None, typer.Option("--args", help="As a JSON object.")] = None,
    person: Annotated[str | None, typer.Option("--as", help="Who asks: an id or an email.")] = None,
    exposed: Annotated[
        bool, typer.Option("--exposed", help="The thread has outside text in it.")
    ] = False,
    origin: Annotated[
        list[str] | None,
        typer.Option(help="Where a value came from: NAME=person, NAME=result or NAME=model."),
    ] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    as_json: JsonOption = False,
) -> None:
    """Say whether a call would run, ask or be refused, or why a past one did."""
    if channel is None and (arguments or person or exposed or origin):
        fail("An imagined call needs --channel.")
    with configured(config) as settings:
        from sayso.facade.explanations import ImaginedCall, read_arguments
        from sayso_handlers.cli import policy_answers, policy_text

        with policy_answers.refusals():
            if channel is None:
                policy_text.show_past(asyncio.run(policy_answers.past(settings, subject)), as_json)
                return
            origins = dict(each.partition("=")[::2] for each in origin or ())
            given = read_arguments("{}" if arguments is None else arguments)
            call = ImaginedCall(channel.strip(), subject, given, person, exposed, origins)
            policy_text.show_forecast(policy_answers.imagined(settings, call), as_json)


@app.command()
def diff(
    new: Annotated[Path, typer.Argument(help="It is read as if it stood in place of the config.")],
    since: SinceOption = _SINCE,
    with_shadow: Annotated[
        bool, typer.Option("--with-shadow", help="Treat its shadow rules as enforced.")
    ] = False,
    config: ConfigOption = DEFAULT_CONFIG,
    as_json: JsonOption = False,
) -> None:
    """Replay past calls under a new config, and list those that it treats otherwise."""
    start, _ = period(since, None)
    assert start
    with configured(config, draft=new) as settings:
        from sayso_handlers.cli import policy_answers, policy_text

        with policy_answers.refusals():
            comparison, notes = policy_answers.replayed(settings, start, with_shadow)
        notes += policy_text.about_shadows(settings, comparison, with_shadow)
        policy_text.show_comparison(comparison, start, notes, as_json)


@app.command()
def shadow(
    since: SinceOption = _SINCE, config: ConfigOption = DEFAULT_CONFIG, as_json: JsonOption = False
) -> None:
    """List the calls that shadow rules would have treated otherwise, as recorded at the time."""
    start, _ = period(since, None)
    assert start
    with configured(config) as settings:
        from sayso_handlers.cli import policy_answers, policy_text

        comparison = asyncio.run(policy_answers.shadowed(settings, start))
        policy_text.show_comparison(comparison, start, [], as_json)
