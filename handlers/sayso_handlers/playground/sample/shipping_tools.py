"""A tool that asks, and one that hangs. No courier or customer is really contacted."""

import asyncio
from typing import Annotated

from pydantic import Field

from sayso import NeedsConfirmation, NeedsInput, ToolContext, ToolError, tool

OrderNumber = Annotated[int, Field(title="Order", ge=1041, le=1045)]


@tool(risk="write", describe=lambda number: f"Book a courier for order {number}")
def book_courier(number: OrderNumber, ctx: ToolContext) -> str:
    """Have an order collected."""
    if not ctx.answers:
        raise NeedsInput("When should the courier come?", ["Today", "Tomorrow"])
    day = ctx.answers[0].lower()
    if day not in ("today", "tomorrow"):  # People may type anything.
        raise ToolError("A courier can come only today or tomorrow.")
    if day == "today" and not ctx.confirmed:
        raise NeedsConfirmation("A courier for today costs $15 more.")
    return f"A courier collects order {number} {day}."


@tool(risk="write", timeout="8s", describe=lambda number: f"Email the customer of order {number}")
async def email_customer(number: OrderNumber) -> None:
    """Tell a customer that their order is on its way."""
    # The mail server never answers, so nobody can know whether the email went out.
    await asyncio.Event().wait()
