"""`sayso eval`."""

import asyncio
import json
import os
from pathlib import Path
from typing import Annotated

import typer

from sayso_handlers.cli.common import DEFAULT_CONFIG, ConfigOption, JsonOption, configured
from sayso_handlers.cli.text import printable


def evaluate(
    paths: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Scenario files, or folders of them.")
    ],
    config: ConfigOption = DEFAULT_CONFIG,
    repeat: Annotated[int, typer.Option(min=1, help="Run each this often, for a pass rate.")] = 1,
    scripted: Annotated[
        bool, typer.Option("--scripted", help="Use the scripted replies, even if there is a key.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Run scenarios through the real loop and your policy, with canned tools and no Slack."""
    os.environ.setdefault("SAYSO_LOG_LEVEL", "warning")  # The report says what each run did.
    with configured(config) as settings:
        from sayso.redaction import Redactor
        from sayso_handlers.evals import files, report, runner

        redactor = Redactor(settings.secret_values)
        scenarios = files.read_scenarios(paths, settings.path)

        async def run() -> list[report.ScenarioResult]:
            results = []
            async for each in runner.evaluate(
                settings, scenarios, repeat=repeat, scripted=scripted
            ):
                results.append(each)
                for line in () if as_json else report.lines_on(each):
                    typer.echo(printable(redactor.text(line)))
            return results

        results = asyncio.run(run())
    if as_json:
        typer.echo(json.dumps(redactor.value([*map(report.as_json, results)]), indent=2))
    else:
        typer.echo("\n".join(["", *report.closing_lines(results)]))
    raise typer.Exit(0 if all(result.passed for result in results) else 1)
