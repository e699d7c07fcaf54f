"""Sayso: a Slack agent that acts on your say-so."""

from sayso_tools.contract import ToolContext, ToolError
from sayso_tools.decorator import tool

__all__ = ["ToolContext", "ToolError", "tool"]
