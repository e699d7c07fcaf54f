"""`sayso audit list`, `sayso audit calls` and `sayso audit verify`."""

import asyncio
import json
import re
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated

import typer

from sayso_handlers.cli.common import (
    DEFAULT_CONFIG,
    ConfigOption,
    JsonOption,
    SinceOption,
    UntilOption,
    configured,
    existing_record,
    fail,
    period,
    person_id,
)
from sayso_handlers.cli.text import words

if TYPE_CHECKING:
    from sayso.facade.audit import ChainCheck, Filter
    from sayso.settings import Settings

app = typer.Typer(help="Read and check the audit log.", no_args_is_help=True)


_ChannelOption = Annotated[str | None, typer.Option(help="An id or a #name.")]
_ToolOption = Annotated[str | None, typer.Option(help="A tool's name.")]
_CsvOption = Annotated[bool, typer.Option("--csv", help="Print CSV.")]


@app.command("list")
def list_entries(
    config: ConfigOption = DEFAULT_CONFIG,
    since: SinceOption = None,
    until: UntilOption = None,
    person: Annotated[str | None, typer.Option(help="The id of whoever acted.")] = None,
    channel: _ChannelOption = None,
    tool: _ToolOption = None,
    kind: Annotated[str | None, typer.Option(help="A kind of entry, such as signed.")] = None,
    as_json: JsonOption = False,
    as_csv: _CsvOption = False,
) -> None:
    """List the audit log, oldest first."""
    from sayso.facade.audit import Audit
    from sayso_handlers.cli.audit_text import entries_as_csv, entries_as_table, print_json

    if as_json and as_csv:
        fail("Choose one of --json and --csv.")
    wanted = _filter(since, until, person, tool, kind)
    show = print_json if as_json else entries_as_csv if as_csv else entries_as_table

    async def read() -> None:
        there = await _within(settings, channel, wanted)
        async with existing_record(settings) as door:
            await show(Audit(door).entries(there))

    with configured(config) as settings:
        asyncio.run(read())


@app.command()
def calls(
    config: ConfigOption = DEFAULT_CONFIG,
    since: SinceOption = None,
    until: UntilOption = None,
    person: Annotated[
        str | None, typer.Option(help="The id of someone who asked, decided or edited.")
    ] = None,
    channel: _ChannelOption = None,
    tool: _ToolOption = None,
    kind: Annotated[
        str | None, typer.Option(help="Only calls with such an entry, as in signed.")
    ] = None,
    outcome: Annotated[str | None, typer.Option(help="Such as succeeded or denied.")] = None,
    as_json: JsonOption = False,
    as_csv: _CsvOption = False,
) -> None:
    """List each call with its arguments, people, rule and outcome."""
    from sayso.domain.call_rows import OUTCOMES
    from sayso.facade.audit import Audit
    from sayso_handlers.cli.audit_names import named_rows
    from sayso_handlers.cli.audit_text import calls_as_csv, calls_as_table, print_json

    if as_json and as_csv:
        fail("Choose one of --json and --csv.")
    if outcome not in (None, *OUTCOMES):
        fail(f"--outcome: expected one of {', '.join(OUTCOMES)}.")
    wanted = _filter(since, until, person, tool, kind)
    show = print_json if as_json else calls_as_csv if as_csv else calls_as_table

    async def read() -> None:
        there = await _within(settings, channel, wanted)
        async with existing_record(settings) as door:
            await show(named_rows(settings, Audit(door).calls(there, outcome)))

    with configured(config) as settings:
        asyncio.run(read())


def _filter(
    since: str | None, until: str | None, person: str | None, tool: str | None, kind: str | None
) -> "Filter":
    from sayso.facade.audit import Filter

    start, end = period(since, until)
    return Filter(start, end, None if person is None else person_id(person), None, tool, kind)


async def _within(settings: "Settings", channel: str | None, wanted: "Filter") -> "Filter":
    from sayso_handlers.doctor.places import channel_id

    if channel is None:
        return wanted
    if (place := await channel_id(settings, channel)) is None:
        fail(f"--channel: Slack did not tell me the id of {channel!r}. Give the id instead.")
    return replace(wanted, channel=place)


@app.command()
def verify(
    config: ConfigOption = DEFAULT_CONFIG,
    head: Annotated[
        str | None, typer.Option(help="A head hash noted earlier, which must be in the chain.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Name the first entry that was altered or is missing, or else print the head hash."""
    from sayso.facade.audit import Audit

    noted = None if head is None else head.strip().lower()
    if noted is not None and not re.fullmatch(r"[0-9a-f]{64}", noted):
        fail("--head: expected the 64 characters that `sayso audit verify` printed.")

    async def check() -> "ChainCheck":
        async with existing_record(settings) as door:
            return await Audit(door).verify(noted)

    with configured(config) as settings:
        verdict = asyncio.run(check())
    counts = f"Entries: {verdict.entries}. Purged: {verdict.purged}."
    if as_json:
        typer.echo(json.dumps(asdict(verdict), indent=2))
    elif verdict.fault:
        typer.echo(f"{words(verdict.fault.message)}\nThe chain holds this far. {counts}")
        typer.echo(f"Last good link: {verdict.head}")
    else:
        typer.echo(f"The audit log is intact. {counts}\nHead: {verdict.head}")
    raise typer.Exit(1 if verdict.fault else 0)
