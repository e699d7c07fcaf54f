"""`sayso run` and `sayso migrate`."""

import asyncio
import gc
from typing import Annotated

import typer

from sayso_handlers.cli.common import DEFAULT_CONFIG, ConfigOption, configured
from sayso_handlers.hangups import Hangups


def run(
    config: ConfigOption = DEFAULT_CONFIG,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 3000,
    metrics_host: Annotated[
        str, typer.Option(help="The address for --metrics-port.")
    ] = "127.0.0.1",
    metrics_port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Serve /metrics here, and not on --port.")
    ] = None,
) -> None:
    """Migrate the database and serve Slack."""
    hangups = Hangups()
    gc.disable()  # What the imports make lives for good, and searching it stalls every thread.
    with configured(config, serving=True) as settings:
        from sayso.facade.policy import LOOP_TOOLS
        from sayso.settings.toolbox import fit_tools, load_sources

        sources = load_sources(settings, reserved=LOOP_TOOLS)
        tools = fit_tools(settings, sources, reserved=LOOP_TOOLS)

        from sayso_handlers.serve import serve

        gc.freeze()
        gc.enable()
        metrics = None if metrics_port is None else (metrics_host, metrics_port)
        asyncio.run(serve(settings, sources, tools, (host, port), metrics, hangups))


def migrate(config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Bring the database up to date. `sayso run` does this too."""
    from sayso.facade.conversations import open_front_door

    async def open_once() -> None:
        async with open_front_door(settings):
            typer.echo("The database is up to date.")

    with configured(config) as settings:
        asyncio.run(open_once())
