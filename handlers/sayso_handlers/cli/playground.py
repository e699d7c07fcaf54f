"""`sayso playground`."""

import asyncio
import signal
import threading
import webbrowser
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from sayso_handlers.cli.common import DEFAULT_CONFIG, fail


def playground(
    config: Annotated[
        Path | None, typer.Option(help="Your own config, in place of the sample team's.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 3100,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the URL.")] = False,
) -> None:
    """Try Sayso in the browser, with no Slack app and no key."""
    from sayso.settings import ConfigError

    if config and not config.is_file():
        fail(f"{config}: no such file. Leave --config out to try the sample team.")
    if not config and DEFAULT_CONFIG.is_file():
        typer.echo(f"This is the sample team. For your own, add --config {DEFAULT_CONFIG}")
    try:
        with suppress(asyncio.CancelledError):
            asyncio.run(_serve(config, port, open_browser=not no_browser))
    except ConfigError as error:
        fail(str(error))


async def _serve(config: Path | None, port: int, *, open_browser: bool) -> None:
    from sayso_handlers.playground.stage import Stage
    from sayso_handlers.playground.web import serve_page

    _cancel_on_signal()
    async with Stage(config) as stage, AsyncExitStack() as stack:
        url = await stack.enter_async_context(serve_page(stage, port))
        if stage.bot_error:
            problem = " ".join(stage.bot_error.split())
            typer.echo(f"The playground is at {url} but the bot did not start: {problem}")
        else:
            typer.echo(f"The playground is at {url} (Ctrl-C ends it)")
            for line in stage.shell_lines:
                typer.echo(f"{line.advice}\n  {line.text}")
        if open_browser:  # Some browsers keep their caller waiting until they close.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        await asyncio.Event().wait()


def _cancel_on_signal() -> None:
    task = asyncio.current_task()

    def cancel_once() -> None:
        if task and not task.cancelling():  # A second signal would cut the clean-up short.
            task.cancel()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, cancel_once)
