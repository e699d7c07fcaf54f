"""`sayso doctor`."""

import asyncio
import json
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from sayso_handlers.cli.common import DEFAULT_CONFIG, ConfigOption, JsonOption, adopt, fail
from sayso_handlers.cli.findings import print_finding
from sayso_handlers.cli.live import rehearse
from sayso_handlers.doctor.findings import Finding

_LONGEST_WAIT = 240  # Slack sends an event for the last time after five minutes.


def doctor(
    config: ConfigOption = DEFAULT_CONFIG,
    as_json: JsonOption = False,
    live: Annotated[
        str | None,
        typer.Option(metavar="CHANNEL", help="Rehearse there, on the real Slack and model."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="With --live: do not ask first.")] = False,
    wait: Annotated[
        int,
        typer.Option(
            min=0, max=_LONGEST_WAIT, help="With --live: seconds for your click. 0 skips it."
        ),
    ] = 120,
    report: Annotated[
        Path | None, typer.Option(help="With --live: save a report that is fit to share.")
    ] = None,
    host: Annotated[str, typer.Option(help="With --live over HTTP: as for `run`.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=1, max=65535, help="With --live over HTTP: as for `run`.")
    ] = 3000,
) -> None:
    """Check the config, tools, database, Slack app and model, and say how to fix what is wrong."""
    findings: Sequence[Finding]
    if live is not None:
        findings = rehearse(config, live, (host, port), wait, report, yes=yes, aloud=not as_json)
    elif report or yes:
        fail("--report and --yes go with --live.")
    else:
        findings = asyncio.run(_gather(config, aloud=not as_json))
    counts = Counter(finding.status for finding in findings)
    if as_json:
        typer.echo(json.dumps([asdict(finding) for finding in findings], indent=2))
    else:
        typer.echo(f"\nFailures: {counts['fail']}. Warnings: {counts['warn']}.")
    raise typer.Exit(1 if counts["fail"] else 0)


async def _examine(config: Path) -> AsyncIterator[Finding]:
    from sayso.redaction import Redactor
    from sayso.settings import ConfigError, load_settings

    try:
        settings = load_settings(config)
    except ConfigError as error:
        advice = "" if config.exists() else " `sayso init` writes a starter."
        yield Finding("fail", "config", f"{error}{advice}")
        return
    yield Finding("ok", "config", str(settings.path))
    adopt(settings)

    from sayso_handlers.doctor.examine import examine

    redactor = Redactor(settings.secret_values)
    async for finding in examine(settings):
        yield replace(finding, message=redactor.text(finding.message))


async def _gather(config: Path, *, aloud: bool) -> list[Finding]:
    findings = []
    async for finding in _examine(config):
        findings.append(finding)
        if aloud:  # As they come, since a service that does not answer takes a while.
            print_finding(finding)
    return findings
