"""Sayso: a Slack agent that acts on your say-so."""

from sayso_tools.contract import NeedsConfirmation, NeedsInput, ToolContext, ToolError
from sayso_tools.python.decorator import tool
from sayso_tools.python.judgments import judgment
from sayso_tools.python.skills import SkillContext, StepFailed, skill

__all__ = [
    "NeedsConfirmation",
    "NeedsInput",
    "SkillContext",
    "StepFailed",
    "ToolContext",
    "ToolError",
    "judgment",
    "skill",
    "tool",
]
