"""Tools that sayso.toml declares."""

import re
from collections.abc import Mapping
from pathlib import Path

from sayso_tools.contract import Tool
from sayso_tools.declared.action import as_tool
from sayso_tools.declared.command import CommandAction
from sayso_tools.declared.config import CommandTool, HttpTool
from sayso_tools.declared.http import Http
from sayso_tools.declared.signature import Mistake
from sayso_tools.python.loader import ToolSourceError


def declared_tools(
    http: Mapping[str, HttpTool], commands: Mapping[str, CommandTool], folder: Path
) -> list[Tool]:
    """Raises ToolSourceError, whose message starts with the key below [tools] and a colon."""
    return [
        *(_tool("http", name, table, folder) for name, table in http.items()),
        *(_tool("command", name, table, folder) for name, table in commands.items()),
    ]


def _tool(kind: str, name: str, table: HttpTool | CommandTool, folder: Path) -> Tool:
    if not re.fullmatch(r"[\w-]{1,128}", name, re.ASCII):
        raise ToolSourceError(f"{kind}.{name}: name it with up to 128 letters, digits, '_' or '-'.")
    try:
        return as_tool(
            name,
            table,
            Http(table) if isinstance(table, HttpTool) else CommandAction(table, folder),
        )
    except Mistake as mistake:
        raise ToolSourceError(f"{kind}.{name}.{mistake}") from None
