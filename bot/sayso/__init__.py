"""Sayso: a Slack agent that acts on your say-so.

What is exported here is public, and so is `testing`. Each part imports only those below it.

runtime               the worker that keeps lanes moving, and the app that it runs in
facade                what handlers call to read or change the record
intake                what a message, a click or a deadline does to a run
agent                 the loop: ask the model, check its plan, get approval, run tools
store                 the records, and the transactions that change them
authority, model      who may do what, and the model's API
settings, telemetry   what admins decide, and what operators see
domain                the plain types that the rest share
redaction, testing    keeping secrets out of text, and a helper for tools' own tests
"""

from sayso_tools.contract import Private, ToolContext, ToolError
from sayso_tools.python.decorator import tool
from sayso_tools.python.judgments import judgment
from sayso_tools.python.skills import SkillContext, StepFailed, skill
from sayso_tools.waits import NeedsConfirmation, NeedsInput, NeedsSignIn, Pending

__all__ = [
    "NeedsConfirmation",
    "NeedsInput",
    "NeedsSignIn",
    "Pending",
    "Private",
    "SkillContext",
    "StepFailed",
    "ToolContext",
    "ToolError",
    "judgment",
    "skill",
    "tool",
]
