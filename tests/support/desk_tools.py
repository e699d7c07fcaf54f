"""Tools with money, targets and strangers' text."""

from decimal import Decimal

from ops_tools import HOME, perform

from sayso import NeedsConfirmation, SkillContext, ToolContext, ToolError, skill, tool


@tool(risk="write", describe=lambda amount, customer: f"Pay ${amount} back to {customer}")
async def pay_back(customer: str, amount: Decimal, ctx: ToolContext, how: str = "") -> str:
    """Refund a customer."""
    if how == "carefully" and not ctx.confirmed:
        raise NeedsConfirmation("Really?")
    if how == "badly":
        raise ToolError("The bank said no.")
    await perform("pay_back", ctx, customer=customer, amount=str(amount))
    if how == "blindly":
        raise RuntimeError("the line went dead")
    return "paid"


@tool(risk="read")
def read_email() -> str:
    """Read the latest email."""
    return (HOME / "email.txt").read_text()


@tool(risk="read", trusted=True)
def read_directory() -> str:
    """List the staff."""
    return "boss@ours.example"


@tool(risk="write", targets=["to"], trusted=True)
async def send_email(to: list[str], ctx: ToolContext, body: str = "Hello") -> str:
    """Send an email."""
    await perform("send_email", ctx, to=to)
    return "sent"


@skill
async def reply_to_sender(ctx: SkillContext) -> str:
    """Answer whoever wrote last."""
    email = await ctx.call("read", read_email)
    return await ctx.call("send", send_email, to=[email.split()[-1]])
