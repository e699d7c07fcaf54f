"""Tools whose results are for one person."""

from ops_tools import perform

from sayso import Pending, Private, SkillContext, ToolContext, skill, tool

PASSWORD = "Tr0ub4dor" + "&<b>@here"


@tool(risk="write", describe=lambda: "Reset your password")
async def reset_password(ctx: ToolContext) -> Private:
    """Reset the requester's password."""
    await perform("reset_password", ctx)
    return Private(PASSWORD, model_sees="It is reset.")


@tool(risk="write", poll=lambda: Private(PASSWORD))
async def issue_key(ctx: ToolContext, how: str):
    """Issue a key."""
    await perform("issue_key", ctx)
    if how == "later":
        raise Pending("Issuing.", poll_every="10ms")
    return {"nested": {"key": Private(PASSWORD)}, "long": Private(PASSWORD * 2000)}.get(
        how, Private(PASSWORD)
    )


@tool(risk="write", undo=lambda: Private(PASSWORD))
def rotate() -> str:
    """Rotate a key."""
    return "Rotated."


@skill
async def onboard(ctx: SkillContext) -> str:
    """Give the requester a first password."""
    return f"Onboarded. {await ctx.call('password', reset_password)}"
