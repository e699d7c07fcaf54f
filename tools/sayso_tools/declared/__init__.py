"""Tools that sayso.toml declares.

config                   their keys
http, command, process   the two kinds, and running a program
request, status          an HTTP request, and the one that follows a job
action                   what both have in common
signature, templates     their parameters, and where those go
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from sayso_tools.contract import Tool
from sayso_tools.declared.action import as_tool
from sayso_tools.declared.command import CommandAction
from sayso_tools.declared.config import CommandTool, HttpTool
from sayso_tools.declared.http import HttpAction
from sayso_tools.declared.signature import Mistake


def declared_tools(
    http: Mapping[str, HttpTool], commands: Mapping[str, CommandTool], folder: Path
) -> list[Tool]:
    """Raises Mistake, with its key below [tools]."""
    return [
        *(_tool("http", name, table, folder) for name, table in http.items()),
        *(_tool("command", name, table, folder) for name, table in commands.items()),
    ]


def _tool(kind: str, name: str, table: HttpTool | CommandTool, folder: Path) -> Tool:
    if not re.fullmatch(r"[\w-]{1,128}", name, re.ASCII):
        raise Mistake(f"{kind}.{name}", "name it with up to 128 letters, digits, '_' or '-'.")
    try:
        if isinstance(table, CommandTool):
            return as_tool(name, table, CommandAction(table, folder))
        http = HttpAction(table)
        return replace(as_tool(name, table, http), poll=http.poll, connection=table.connection)
    except Mistake as mistake:
        raise Mistake(f"{kind}.{name}.{mistake.key}", mistake.problem) from None
