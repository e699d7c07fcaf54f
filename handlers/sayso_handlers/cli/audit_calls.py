"""What `sayso audit calls` prints: a row for each call, with names where Slack gives them."""

import csv
import json
import sys
from collections.abc import AsyncIterator
from tempfile import TemporaryFile
from typing import Any

import typer

from sayso.domain.call_rows import COLUMNS, ReportedCall, as_columns
from sayso.domain.ids import is_dm, is_group, is_person
from sayso.settings import Settings
from sayso_handlers.cli.text import printable, words
from sayso_handlers.doctor.connection import PATIENCE, connect
from sayso_handlers.slack.client.api import Rejected, SlackApi, SlackFailure
from sayso_handlers.slack.inbound.directory import name_of
from sayso_tools.support.spreadsheets import as_cell

Rows = AsyncIterator[dict[str, Any]]

_LINE = "{:19}  {:16}  {:18}  {:11}  {}"
_DETAILS = (
    *("requesters", "client", "client_reason", "signers", "denied_by"),
    *("rule", "totals", "shadow_decision", "arguments"),
)
_MAX_COLUMNS = 1_000  # A refused call's arguments are whatever the model made up.


async def named_rows(settings: Settings, calls: AsyncIterator[ReportedCall]) -> Rows:
    names: dict[str, str] = {}
    can_ask = bool(settings.env.slack_bot_token)
    async with connect(settings) as api:
        async for call in calls:
            for key in (call.channel, *call.people, *call.approvers):
                if can_ask and key not in names:
                    names[key] = ""
                    try:
                        names |= await _look_up(api, key)
                    except Rejected:  # Such as a deleted channel, or a scope that the app lacks.
                        pass
                    except SlackFailure as failure:
                        can_ask = False
                        why = f"Slack gave no names ({failure.code}), so ids stand in for them."
                        typer.echo(f"sayso: {why}", err=True)
            yield call.row(names)


async def _look_up(api: SlackApi, key: str) -> dict[str, str]:
    if is_person(key):
        return {key: name_of((await api.look_up("users_info", PATIENCE, user=key))["user"])}
    if is_group(key):
        groups = (await api.look_up("usergroups_list", PATIENCE))["usergroups"]
        return {group["id"]: f"@{group['handle']}" for group in groups}
    if is_dm(key):
        return {key: "DM"}
    channel = (await api.look_up("conversations_info", PATIENCE, channel=key))["channel"]
    return {key: f"#{channel['name']}"} if channel.get("name") else {}


async def print_sheet(rows: Rows) -> None:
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


async def print_lines(rows: Rows) -> None:
    is_empty = True
    async for row in rows:
        if is_empty:
            typer.echo(_LINE.format("AT (UTC)", "CHANNEL", "TOOL", "OUTCOME", "DETAIL"))
        is_empty = False
        at, detail = row["at"][:19].replace("T", " "), {name: row[name] for name in _DETAILS}
        cells = (at, row["channel_name"], row["tool"], row["outcome"], detail)
        typer.echo(_LINE.format(*map(words, cells)).rstrip())
    if is_empty:
        typer.echo("No calls.")
