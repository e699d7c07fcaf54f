"""Sayso: a Slack agent that acts on your say-so."""

from sayso_tools.contract import NeedsConfirmation, NeedsInput, ToolContext, ToolError
from sayso_tools.decorator import tool

__all__ = ["NeedsConfirmation", "NeedsInput", "ToolContext", "ToolError", "tool"]
