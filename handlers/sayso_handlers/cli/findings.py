"""Printing a row of the doctor's table."""

import typer

from sayso_handlers.cli.text import printable
from sayso_handlers.doctor.findings import Finding

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red", "skip": None}


def print_finding(finding: Finding, *below: str) -> None:
    status = typer.style(f"{finding.status:4}", fg=_COLOURS[finding.status])
    message = "\n".join(map(printable, finding.message.split("\n")))
    typer.echo(f"{status}  {finding.check:10}  {message}")
    for line in filter(None, below):
        typer.echo(f"{'':18}{printable(line)}")
