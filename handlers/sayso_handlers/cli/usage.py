"""`sayso usage`."""

import asyncio
import json
from dataclasses import asdict
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import typer

from sayso_handlers.cli.common import (
    DEFAULT_CONFIG,
    ConfigOption,
    JsonOption,
    SinceOption,
    UntilOption,
    configured,
    existing_record,
    period,
    print_columns,
)

if TYPE_CHECKING:
    from sayso.facade.usage import UsageLine

_HEADER = ["BY", "", "COST", "REQUESTS", "CACHE HITS", "APPROVED", "DENIED", "EXPIRED", "WAITED"]


def usage(
    config: ConfigOption = DEFAULT_CONFIG,
    since: SinceOption = None,
    until: UntilOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show spend, cache hits, approvals and time waited, by channel, person and day."""
    from sayso.agent.definition.definition import Definition
    from sayso.facade.usage import UsageReports, UsageScope

    start, end = period(since, until)

    async def read() -> "list[UsageLine]":
        async with existing_record(settings) as door:
            return await UsageReports(Definition(settings, {}), door).lines(UsageScope(start, end))

    with configured(config) as settings:
        lines = asyncio.run(read())
    if as_json:
        typer.echo(json.dumps([*map(_entry, lines)], indent=2))
    elif not lines:
        typer.echo("No usage.")
    else:
        print_columns([_HEADER, *map(_row, lines)])
        if unpriced := lines[0].unpriced_requests:
            typer.echo(f"\nRequests of unknown price, left out of the cost: {unpriced:,}.")


def _entry(line: "UsageLine") -> dict[str, Any]:
    entry = asdict(line)
    entry["cost_usd"] = entry.pop("cost") / 1e6
    return entry | {"cache_hit_rate": line.cache_hit_rate, "approval_rate": line.approval_rate}


def _row(line: "UsageLine") -> list[str]:
    from sayso.domain.money import dollars

    return [
        line.by,
        line.key or ("unattended" if line.by == "person" else ""),
        dollars(line.cost / 1e6),
        f"{line.requests:,}",
        "-" if line.cache_hit_rate is None else f"{line.cache_hit_rate:.0%}",
        "-" if line.approval_rate is None else f"{line.approved} ({line.approval_rate:.0%})",
        str(line.denied),
        str(line.expired),
        str(timedelta(seconds=line.seconds_waited)),
    ]
