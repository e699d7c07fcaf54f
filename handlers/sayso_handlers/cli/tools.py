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

if TYPE_CHECKING:
    from sayso_handlers.doctor.grants import Grant

_ALL_OFF = """
Every tool is off here. To turn one on, name it under [defaults] or the channel's table in
{config}, as in tools = {{ NAME = "auto" }}, and restart Sayso."""


def tools(
    config: ConfigOption = DEFAULT_CONFIG,
    channel: Annotated[
        str | None, typer.Option(help="An id, a #name, or dm. Without it, the defaults.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List each tool's risk and mode, and where the mode comes from."""
    with configured(config) as settings:
        from sayso.agent.control import CONTROL_TOOLS
        from sayso.agent.definition import Definition
        from sayso.settings import load_tools
        from sayso_handlers.doctor.grants import grants_in
        from sayso_handlers.doctor.places import find_place

        loaded = load_tools(settings, reserved=CONTROL_TOOLS)
        place, doubt = asyncio.run(find_place(settings, channel))
        grants = grants_in(Definition(settings, loaded), place)
    if doubt:
        typer.echo(f"sayso: {doubt}", err=True)
    if as_json:
        typer.echo(json.dumps([vars(grant) for grant in grants], indent=2))
        return
    print_columns([["TOOL", "RISK", "MODE", "A CALL", "FROM"], *map(_row, grants)])
    if all(grant.effect == "off" for grant in grants):
        typer.echo(_ALL_OFF.format(config=config))


def _row(grant: "Grant") -> list[str]:
    effect = "-" if grant.effect == "off" else grant.effect
    return [grant.name, grant.risk, grant.mode, effect, grant.origin]
