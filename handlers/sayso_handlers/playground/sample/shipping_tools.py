"""Tools that ask, a tool that hangs, and a skill. No courier or customer is really contacted."""

import asyncio
from typing import Annotated, Literal

from pydantic import Field

from sayso import (
    NeedsConfirmation,
    NeedsInput,
    SkillContext,
    StepFailed,
    ToolContext,
    ToolError,
    judgment,
    skill,
    tool,
)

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


@tool(risk="write", describe=lambda number, packing: f"Pack order {number} in a {packing} box")
def pack_order(number: OrderNumber, packing: Literal["padded", "plain"]) -> str:
    """Have the warehouse pack an order's items."""
    return f"Order {number} is in a {packing} box."


@judgment
def packing_for(order: str) -> Literal["padded", "plain"]:  # type: ignore[empty-body]
    """Which box does this order need? Whatever can break needs a padded one."""


@skill
async def replace_order(number: OrderNumber, ctx: SkillContext) -> str:
    """Send an order again: pack it, and book a courier."""
    try:
        order = await ctx.call("order", "look_up_order", number=number)
        packing = await ctx.judge("packing", packing_for, order)
        packed = await ctx.call("pack", pack_order, number=number, packing=packing)
        return f"{packed} {await ctx.call('courier', book_courier, number=number)}"
    except StepFailed as failure:
        why = "was denied" if failure.outcome == "denied" else "did not go through"
        return f"Order {number} was not sent again, because a step {why}."
