"""`sayso doctor --live`."""

import asyncio
import json
import os
import platform
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from sayso_handlers.cli.common import configured, fail
from sayso_handlers.cli.findings import print_finding
from sayso_handlers.rehearsal.observations import Observation

if TYPE_CHECKING:
    from sayso_handlers.rehearsal.plan import RehearsalPlan

_INTERRUPTED = Observation("fail", "rehearsal", "It was interrupted", "Run it again to its end.")


def rehearse(
    config: Path,
    channel: str,
    address: tuple[str, int],
    wait: int,
    report: Path | None,
    *,
    yes: bool,
    aloud: bool,
) -> list[Observation]:
    from sayso.redaction import Redactor
    from sayso_handlers.rehearsal.plan import prepare

    rows: list[Observation] = []

    def show(row: Observation | str) -> None:
        if isinstance(row, str):
            return typer.secho(f"\n{row}\n", bold=True, err=True)
        rows.append(row := Observation(**redactor.value(asdict(row))))
        return print_finding(row, row.detail, row.remedy) if aloud else None

    if report and (report.exists() or not report.parent.is_dir()):
        fail("--report: name a new file, in a folder that exists.")
    os.environ.setdefault("SAYSO_LOG_LEVEL", "warning")  # Or the run's log would bury the table.
    with configured(config) as settings:
        redactor = Redactor(settings.secret_values)
        plan = asyncio.run(prepare(settings, channel, address, wait))
        typer.echo(f"{plan}\n", err=True)
        if not yes:
            typer.confirm("Go ahead?", abort=True, err=True)
        asyncio.run(_until_interrupted(plan, show))
    if report:
        try:
            report.write_text(redactor.text(_report(plan, rows)), encoding="utf-8")
        except OSError as error:
            fail(f"--report: cannot write {report}: {error.strerror}.")
    return rows


async def _until_interrupted(
    plan: "RehearsalPlan", show: Callable[[Observation | str], None]
) -> None:
    work = asyncio.create_task(plan.perform(show))

    def interrupt() -> None:
        if not work.cancelling():  # The clean-up has limits of its own.
            work.cancel()
            show("Cleaning up.")

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        with suppress(NotImplementedError, AttributeError):  # On Windows, Ctrl-C cancels this task.
            asyncio.get_running_loop().add_signal_handler(getattr(signal, name), interrupt)
    try:
        await work
    except asyncio.CancelledError:
        show(_INTERRUPTED)


def _report(plan: "RehearsalPlan", rows: list[Observation]) -> str:
    settings, conduct = plan.settings, plan.conduct
    kept = ("status", "check", "message", "remedy")
    report = {
        "versions": {name: version(name) for name in ("sayso", "slack-sdk", "anthropic")},
        "python": platform.python_version(),
        "transport": "socket" if settings.env.slack_app_token else "http",
        "provider": settings.provider.name,
        "agent": conduct.model_dump(
            include={"model", "fallback_model", "review_model", "protocol"}
        ),
        "checks": [{key: getattr(row, key) for key in kept} for row in rows],
    }
    return json.dumps(report, indent=2) + "\n"
