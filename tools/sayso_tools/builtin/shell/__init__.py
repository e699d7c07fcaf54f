"""The tools that work on a channel's workspace.

config   their limits
"""

from pathlib import Path

from sayso_tools.builtin.files import FILE_TOOLS
from sayso_tools.builtin.shell.config import ShellConfig
from sayso_tools.contract import Tool


def workspace_tools(config: ShellConfig, folder: Path) -> list[Tool]:
    """`folder` is that of the config file."""
    return [*FILE_TOOLS]
