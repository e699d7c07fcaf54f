"""Tools that sayso.toml declares."""

from collections.abc import Mapping
from pathlib import Path

from sayso_tools.contract import Tool
from sayso_tools.declared.config import CommandTool, HttpTool


def declared_tools(
    http: Mapping[str, HttpTool], commands: Mapping[str, CommandTool], folder: Path
) -> list[Tool]:
    """Raises ToolSourceError, whose message starts with the key below [tools] and a colon."""
    return []
