"""The actions that other programs ask about. To policy, each is a tool that its caller runs."""

import re

from sayso.domain.approvals import ACTION
from sayso.settings.model import Settings
from sayso_tools.contract import Arguments, Tool, ToolContext, ToolError


def action_tools(settings: Settings) -> dict[str, Tool]:
    """One for each action that a `tools` table names."""
    names = (name for scope in settings.scopes.values() for name in scope.tools)
    return {
        name: action_tool(client, action)
        for name in names
        if (client := settings.client_of(name))
        and re.fullmatch(ACTION, action := name.removeprefix(f"{client}__"))
    }


def action_tool(client: str, action: str) -> Tool:
    async def run(arguments: Arguments, ctx: ToolContext) -> str:
        raise ToolError(f"Only {client} can do this.")

    return Tool(
        name=f"{client}__{action}",
        description="",
        schema={"type": "object", "additionalProperties": True},
        risk="write",
        fingerprint="client",  # Its code is elsewhere.
        validate=lambda arguments: arguments,
        run=run,
        title=f"{client}: {action}",
        client=client,
        by_name_only=True,
    )
