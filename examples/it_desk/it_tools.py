"""What the IT desk's agent can do. Access and passwords are only ever the requester's own."""

from typing import Annotated, Literal

import fake_directory as directory
from pydantic import Field

from sayso import Private, ToolContext, tool

System = Literal["billing", "production"]


def manager(requester: str) -> list[str]:
    """Who approves this person's access. With nobody, the request is refused."""
    return directory.MANAGERS.get(requester, [])


def revoke(system: System, ctx: ToolContext) -> None:
    directory.remove(ctx.requester, system)


@tool(
    risk="write",
    undo=revoke,
    undo_after=lambda minutes: f"{minutes}m",  # Sayso revokes it then, even after downtime.
    undo_key=lambda system: system,  # Of two grants that overlap, the later end counts.
    describe=lambda system: f"Grant access to {system}",
)
def grant_access(
    system: System, minutes: Annotated[int, Field(ge=1, le=480)], ctx: ToolContext
) -> str:
    """Let the requester into a system for a time."""
    directory.add(ctx.requester, system)
    return f"Access to {system} is granted."


@tool(risk="write", describe=lambda: "Reset your password")
def reset_password(ctx: ToolContext) -> Private:
    """Give the requester a new password."""
    password = directory.new_password(ctx.requester)
    return Private(password, model_sees="The new password has gone to them by DM.")


@tool(risk="destructive", describe=lambda laptop: f"Wipe laptop {laptop}")
def wipe_laptop(laptop: str) -> str:
    """Erase a lost laptop, by its asset tag."""
    directory.wipe(laptop)
    return f"{laptop} is erased when it next comes online."
