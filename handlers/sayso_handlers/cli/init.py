"""`sayso init` and `sayso manifest`."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from sayso_handlers.cli.common import DEFAULT_CONFIG, ConfigOption, fail
from sayso_handlers.slack.client.manifest import (
    SIGN_IN_PATH,
    build_manifest,
    create_app_link,
    request_url,
)

_STARTER = Path(__file__).with_name("starter")
_BESIDE_THE_CONFIG = {
    "team_tools.py": "tools.txt",
    "test_team_tools.py": "tests.txt",
    ".env.example": "variables.txt",
    ".gitignore": "ignore.txt",
    "workspace/README.md": "workspace.txt",
}
_STEPS = """
To try it now, with no Slack app or key: sayso playground --config {config}

To go live:
1. Create the Slack app. This link has the manifest filled in:

{link}

2. Under Basic Information, generate an app-level token with the scope connections:write.
3. Under OAuth & Permissions, install the app and copy its bot token.
4. Copy .env.example to .env, and fill in both tokens and your Anthropic key.
5. Run `sayso doctor{option}`, then `sayso run{option}`.
6. In a Slack channel, type `/invite @sayso`, then `@sayso who is on call for payments?`"""


def init(config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Write a starter config, a tool with its test, and .env.example. It never overwrites."""
    if config.is_dir():
        fail(f"{config} is a folder. Name the file, as in --config {config / DEFAULT_CONFIG}.")
    workspace = config.parent / "workspace"
    had_workspace = workspace.is_dir()
    if _create(config, "config.txt") and had_workspace:
        typer.echo(f"Note: it lets anyone in your Slack read what is already in {workspace}.")
    for name, template in _BESIDE_THE_CONFIG.items():
        _create(config.parent / name, template)
    quoted = shlex.quote(str(config))
    option = "" if config == DEFAULT_CONFIG else f" --config {quoted}"
    typer.echo(_STEPS.format(config=quoted, option=option, link=create_app_link()))


def manifest(
    config: ConfigOption = DEFAULT_CONFIG,  # Unread: one manifest suits every config.
    url: Annotated[
        str | None, typer.Option(help="Sayso's public address, for HTTP in place of Socket Mode.")
    ] = None,
    no_agent: Annotated[
        bool, typer.Option("--no-agent", help="Leave out Slack's agent feature, which bars guests.")
    ] = False,
    sign_in: Annotated[
        str | None, typer.Option(help="The config's public_url, to add Sign in with Slack.")
    ] = None,
) -> None:
    """Print the Slack app's manifest as JSON."""
    try:
        endpoint = None if url is None else request_url(url)
    except ValueError as error:
        fail(f"--url: {error}")
    try:
        back_to = None if sign_in is None else request_url(sign_in, SIGN_IN_PATH)
    except ValueError as error:
        fail(f"--sign-in: {error}")
    typer.echo(json.dumps(build_manifest(endpoint, agent=not no_agent, sign_in=back_to), indent=2))


def _create(path: Path, template: str) -> bool:
    """False if something is there already."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        fail(f"Cannot make the folder {path.parent}: {error.strerror}.")
    try:
        with path.open("xb") as file:
            file.write((_STARTER / template).read_bytes())
    except FileExistsError:
        typer.echo(f"Kept  {path}, which was already there")
        return False
    except OSError as error:
        fail(f"Cannot write {path}: {error.strerror}.")
    typer.echo(f"Wrote {path}")
    return True
