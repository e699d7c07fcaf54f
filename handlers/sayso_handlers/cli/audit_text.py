"""What `sayso audit` prints, a row at a time, since the log may be larger than memory."""

import csv
import json
import sys
from collections.abc import AsyncIterator, Sequence
from tempfile import TemporaryFile
from typing import Any

import typer

from sayso.domain.call_rows import COLUMNS, as_columns
from sayso.facade.audit import FIELDS
from sayso_handlers.cli.text import printable, words
from sayso_tools.support.spreadsheets import as_cell

Rows = AsyncIterator[dict[str, Any]]

_DETAILS = (
    *("requesters", "client", "client_reason", "signers", "denied_by"),
    *("rule", "totals", "shadow_decision", "arguments"),
)
_MAX_COLUMNS = 1_000  # A refused call's arguments are whatever the model made up.


async def print_json(rows: Rows) -> None:
    lead = "[\n"
    async for row in rows:
        sys.stdout.write(lead + json.dumps(row))
        lead = ",\n"
    typer.echo("\n]" if lead == ",\n" else "[]")


async def entries_as_table(entries: Rows) -> None:
    header = ("ID", "AT (UTC)", "KIND", "PERSON", "CHANNEL", "TOOL", "DETAIL")
    rest = ("kind", "actor", "channel", "tool", "data")
    lines = ([each["id"], _time_of(each), *(each[name] for name in rest)] async for each in entries)
    await _print_table("{:>6}  {:19}  {:15}  {:11}  {:11}  {:14}  {}", header, lines, "No entries.")


async def calls_as_table(calls: Rows) -> None:
    header = ("AT (UTC)", "CHANNEL", "TOOL", "OUTCOME", "DETAIL")

    def cells(call: dict[str, Any]) -> list[object]:
        detail = {name: call[name] for name in _DETAILS}
        return [_time_of(call), call["channel_name"], call["tool"], call["outcome"], detail]

    lines = (cells(call) async for call in calls)
    await _print_table("{:19}  {:16}  {:18}  {:11}  {}", header, lines, "No calls.")


async def _print_table(
    layout: str, header: Sequence[str], lines: AsyncIterator[list[object]], if_empty: str
) -> None:
    """The widths are fixed, so that no row waits for the rest."""
    is_empty = True
    async for cells in lines:
        if is_empty:
            typer.echo(layout.format(*header))
        is_empty = False
        typer.echo(layout.format(*map(words, cells)).rstrip())
    if is_empty:
        typer.echo(if_empty)


def _time_of(row: dict[str, Any]) -> str:
    return str(row["at"])[:19].replace("T", " ")


async def entries_as_csv(entries: Rows) -> None:
    writer = csv.writer(sys.stdout)
    writer.writerow(FIELDS)
    async for entry in entries:
        writer.writerow(_entry_cell(entry[name]) for name in FIELDS)


async def calls_as_csv(rows: Rows) -> None:
    """The header needs every argument's name, so the rows wait in a file, not in memory."""
    extra: set[str] = set()
    overflows = False
    with TemporaryFile("w+") as spool:
        async for row in rows:
            columns = as_columns(row)
            others = {}
            for name in [name for name in columns if name not in COLUMNS and name not in extra]:
                if len(extra) < _MAX_COLUMNS:
                    extra.add(name)
                else:
                    others[name], overflows = columns.pop(name), True
            spool.write(json.dumps(columns | {"others": others or None}) + "\n")
        header = [*COLUMNS, *sorted(extra), *(["others"] if overflows else [])]
        writer = csv.writer(sys.stdout)
        writer.writerow(map(_cell, header))
        spool.seek(0)
        for columns in map(json.loads, spool):
            writer.writerow(_cell(columns.get(name)) for name in header)


def _cell(value: object) -> str:
    """Totals and decimals are stored as text, and have to add up in a spreadsheet."""
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return as_cell(printable(text))


def _entry_cell(value: object) -> str:
    """In an entry, what came as text is an id, however much it looks like a number."""
    is_id = isinstance(value, str) and value.removeprefix("-").isdecimal()
    return f"'{value}" if is_id else _cell(value)
