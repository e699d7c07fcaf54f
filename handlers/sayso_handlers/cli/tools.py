"""`sayso tools`."""

import asyncio
import json
from typing import TYPE_CHECKING, Annotated

import typer

from sayso_handlers.cli.common import (
    DEFAULT_CONFIG,
    ConfigOption,
    JsonOption,
    configured,
    print_columns,
)
from sayso_handlers.cli.text import printable

if TYPE_CHECKING:
    from sayso.settings import Changes, Settings
    from sayso_handlers.doctor.permissions import Permission

_ALL_OFF = """
Every tool is off here. To turn one on, name it under [defaults] or the channel's table in
{config}, as in tools = {{ NAME = "auto" }}, and type /sayso reload in Slack."""


def tools(
    config: ConfigOption = DEFAULT_CONFIG,
    channel: Annotated[
        str | None, typer.Option(help="An id, a #name, or dm. Without it, the defaults.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List each tool's risk and mode, and where the mode comes from."""
    with configured(config) as settings:
        from sayso.agent.definition.definition import Definition
        from sayso.facade.policy import LOOP_TOOLS
        from sayso.runtime.mcp_servers import discover_tools
        from sayso.settings import load_tools
        from sayso_handlers.doctor.permissions import permissions_in
        from sayso_handlers.doctor.places import Place, find_place, homes_of_clients

        loaded = load_tools(settings, reserved=LOOP_TOOLS)
        definition = asyncio.run(discover_tools(Definition(settings, loaded), patience=None))
        place, doubt = asyncio.run(find_place(settings, channel))
        changes, omission = asyncio.run(_changes_in(settings, channel))
        clients = asyncio.run(homes_of_clients(settings)).get(place, ())
        permissions = permissions_in(definition, Place(place, place, changes, clients))
    troubles = [f"mcp.{name} is out of order. {why}" for name, why in definition.troubles.items()]
    for note in filter(None, (doubt, omission, *troubles, *definition.flaws)):
        typer.echo(f"sayso: {printable(note)}", err=True)
    if as_json:
        typer.echo(json.dumps(list(map(_facts, permissions)), indent=2))
        return
    print_columns([["TOOL", "RISK", "MODE", "A CALL", "FROM"], *map(_row, permissions)])
    if all(each.effect == "off" for each in permissions):
        typer.echo(_ALL_OFF.format(config=config))


async def _changes_in(settings: "Settings", channel: str | None) -> tuple["Changes | None", str]:
    """What admins have set there in Slack, or why that is unknown."""
    from sayso.facade.conversations import StoreError
    from sayso.facade.overrides import read_overrides
    from sayso.redaction import Redactor
    from sayso_handlers.doctor.places import channel_id, means_any_dm

    if channel is None or means_any_dm(channel):
        return None, ""
    omission = "Changes made in Slack are left out."
    try:
        changes = (await read_overrides(settings)).changes
    except StoreError as error:
        return None, f"{omission} {Redactor(settings.secret_values).text(str(error))}"
    if not changes:
        return None, ""
    if found := await channel_id(settings, channel):
        return changes.get(found), ""
    return None, f"{omission} Slack did not tell me the id of {channel}."


def _facts(permission: "Permission") -> dict[str, object]:
    return {
        "name": permission.tool.name,
        "risk": permission.tool.risk,
        "effect": permission.effect,
        **vars(permission.terms.setting),
        "depends_on_call": permission.terms.depends_on_call or permission.may_ask,
    }


def _row(permission: "Permission") -> list[str]:
    effect: str = "-" if permission.effect == "off" else permission.effect
    if permission.tool.client and permission.effect == "off" and permission.lacks_approvers:
        effect = "has no approver"
    elif permission.terms.depends_on_call:
        effect = "depends on rules"
    elif permission.may_ask:
        effect = "runs or asks"
    mode = permission.terms.setting.mode
    return [permission.tool.name, permission.tool.risk, mode, effect, printable(permission.origin)]
