"""Lines to paste into a terminal, which then asks for approval as a client does."""

import shlex
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sayso.settings import Settings
from sayso.settings.client_actions import action_tools

from .cast import channel_id

SAMPLE_TOKEN = "made-up-for-the-playground"
_SAMPLE_OPTIONS = """--args '{"service": "website", "version": 42}' --reason 'New spring teas'"""


@dataclass(frozen=True)
class ShellLine:
    client: str
    channel: str
    text: str
    has_token: bool

    @property
    def advice(self) -> str:
        unless = "" if self.has_token else " that has its token in SAYSO_TOKEN"
        return f"To ask as the program {self.client}, paste this into a terminal{unless}:"


def shell_lines(settings: Settings, port: int) -> Iterator[ShellLine]:
    """One for each client. A team's own token may be production's, so it is never shown."""
    tools = action_tools(settings)
    for name, client in settings.clients.items():
        actions = (key.partition("__")[2] for key, tool in tools.items() if tool.client == name)
        command = f"{_program()} ask {next(actions, 'ACTION')}"
        if is_sample := SAMPLE_TOKEN in client.token:
            command = f"SAYSO_TOKEN={SAMPLE_TOKEN} {command} {_SAMPLE_OPTIONS}"
        text = f"SAYSO_URL=http://127.0.0.1:{port} {command}"
        yield ShellLine(name, channel_id(client.channel), text, has_token=is_sample)


def _program() -> str:
    """After `make playground`, the command is in a folder that is not on the PATH."""
    ours = Path(sys.executable).with_name("sayso")
    is_plain = shutil.which("sayso") == str(ours) or not ours.exists()
    return "sayso" if is_plain else shlex.quote(str(ours))
