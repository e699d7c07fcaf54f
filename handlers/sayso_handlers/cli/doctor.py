"""`sayso doctor`."""

import asyncio
import json
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import asdict, replace
from pathlib import Path

import typer

from sayso_handlers.cli.common import DEFAULT_CONFIG, ConfigOption, JsonOption, adopt
from sayso_handlers.cli.text import printable
from sayso_handlers.doctor.findings import Finding

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red", "skip": None}


def doctor(config: ConfigOption = DEFAULT_CONFIG, as_json: JsonOption = False) -> None:
    """Check the config, tools, database, Slack app and model, and say how to fix what is wrong."""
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
            status = typer.style(f"{finding.status:4}", fg=_COLOURS[finding.status])
            message = "\n".join(map(printable, finding.message.split("\n")))
            typer.echo(f"{status}  {finding.check:10}  {message}")
    return findings
