"""Lines to paste into a terminal, to ask as a client does or to read the playground's record."""

import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from sayso.settings import Settings
from sayso.settings.client_actions import action_tools
from sayso_handlers.evals.made_up_ids import channel_id

SAMPLE_TOKEN = "made-up-for-the-playground"
_SAMPLE_OPTIONS = """--args '{"service": "website", "version": 42}' --reason 'New spring teas'"""


@dataclass(frozen=True)
class ShellLine:
    channel: str
    advice: str
    text: str


def shell_lines(settings: Settings, port: int) -> Iterator[ShellLine]:
    """One for each client. A team's own token may be production's, so it is never shown."""
    tools = action_tools(settings)
    for name, client in settings.clients.items():
        actions = (key.partition("__")[2] for key, tool in tools.items() if tool.client == name)
        command = f"{_program()} ask {next(actions, 'ACTION')}"
        if is_sample := SAMPLE_TOKEN in client.token:
            command = f"SAYSO_TOKEN={SAMPLE_TOKEN} {command} {_SAMPLE_OPTIONS}"
        text = f"SAYSO_URL=http://127.0.0.1:{port} {command}"
        unless = "" if is_sample else " that has its token in SAYSO_TOKEN"
        advice = f"To ask as the program {name}, paste this into a terminal{unless}:"
        yield ShellLine(channel_id(client.channel), advice, text)


def audit_line(config: Path, environ: Mapping[str, str]) -> ShellLine:
    """The record is in a temporary file, and only the local Slack knows its people's names."""
    names = ("SAYSO_DATABASE_URL", "SLACK_API_URL", "SLACK_BOT_TOKEN")
    variables = " ".join(f"{name}={shlex.quote(environ[name])}" for name in names)
    text = f"{variables} {_program()} audit calls --config {shlex.quote(str(config))} --csv"
    advice = "To export every call that was made here, paste this into a terminal:"
    return ShellLine(channel_id("#general"), advice, text)


def _program() -> str:
    """After `make playground`, the command is in a folder that is not on the PATH."""
    ours = Path(sys.executable).with_name("sayso")
    is_plain = shutil.which("sayso") == str(ours) or not ours.exists()
    return "sayso" if is_plain else shlex.quote(str(ours))
