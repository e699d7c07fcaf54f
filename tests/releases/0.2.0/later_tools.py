"""Tools for the ways of pausing that came with 0.2.0."""

from decimal import Decimal

from ops_tools import HOME, perform

from sayso import Pending, Private, ToolContext, tool


@tool(risk="write", poll=lambda state: f"built {state}" if (HOME / "built").exists() else None)
async def build(service: str, ctx: ToolContext) -> str:
    """Build a service."""
    await perform("build", ctx, service=service)
    raise Pending("Building.", state=service, poll_every="1m")


@tool(risk="write")
async def roll_back(ctx: ToolContext) -> str:
    """Roll back. CI calls back when it has."""
    await perform("roll_back", ctx, notify=ctx.callback_url)
    raise Pending("Rolling back.")


async def revoke(role: str, result: dict, ctx: ToolContext) -> None:
    await perform("revoke", ctx, service=f"revoked {result['binding']}")


@tool(risk="write", undo=revoke, undo_after=lambda lasts: lasts, undo_key=lambda role: role)
def grant(role: str, lasts: str | None = None) -> dict:
    """Give the requester a role."""
    return {"binding": role}


@tool(risk="write")
async def ship(order: str, ctx: ToolContext) -> str:
    """Ship an order."""
    await perform(f"ship-{order}", ctx, service=order)
    return f"shipped {order}"


@tool(risk="write")
def pay(amount: Decimal) -> str:
    """Pay someone."""
    return f"paid {amount}"


@tool(risk="write")
def reset_password() -> Private:
    """Reset the requester's password."""
    return Private("correct horse", model_sees="It is reset.")


@tool(risk="read", connection="desk")
def my_desk(ctx: ToolContext) -> str:
    """Look at the requester's desk."""
    return f"desk of {ctx.access_token[-3:]}"


@tool(risk="read", connection="wiki")
def my_page(ctx: ToolContext) -> str:
    """Look at the requester's page."""
    return f"page of {ctx.access_token[-3:]}"
