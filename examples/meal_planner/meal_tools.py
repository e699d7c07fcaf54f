"""What the agent can read and change in the kitchen."""

from threading import Lock

import kitchen
from kitchen import Day, Recipe, Shopping
from pydantic import BaseModel

from sayso import ToolContext, ToolError, tool

# Two threads may save or buy at once.
_writing = Lock()


class Offer(Recipe):
    dollars: float
    """For what the pantry lacks."""


class Week(BaseModel):
    meals: dict[Day, Recipe]
    shopping: Shopping


@tool(risk="read")
def list_recipes() -> list[Offer]:
    """List the recipes, each with the cost of what the pantry lacks for it."""
    return [
        Offer(**recipe.model_dump(), dollars=kitchen.shopping_for([recipe]).dollars)
        for recipe in kitchen.recipes().values()
    ]


@tool(risk="read")
def read_week() -> Week:
    """Show the week's meals, and what has yet to be bought for them."""
    recipes = kitchen.recipes()
    meals = {day: recipes[name] for day, name in kitchen.meals().items()}
    return Week(meals=meals, shopping=kitchen.shopping_for(meals.values()))


@tool(risk="write", idempotent=True)
def save_meals(meals: dict[Day, str]) -> Week:
    """Set the recipe for some days, and keep the others."""
    if unknown := set(meals.values()) - kitchen.recipes().keys():
        raise ToolError(f"There is no recipe for {', '.join(sorted(unknown))}.")
    with _writing:
        kitchen.save_meals(kitchen.meals() | meals)
        return read_week()


@tool(risk="write", idempotent=True)
def buy_groceries(packs: dict[str, int], dollars: float, ctx: ToolContext) -> str:
    """Order the week's shopping list, exactly as it stands.

    Args:
        packs: How many of each item.
        dollars: The total.
    """
    with _writing:
        # A retry after a crash comes with the same key, and so orders nothing more.
        if all(order["order"] != ctx.idempotency_key for order in kitchen.orders()):
            due = read_week().shopping
            if not due.packs:
                raise ToolError("There is nothing to buy.")
            # The week may have changed while the card waited.
            if due != Shopping(packs=packs, dollars=dollars):
                raise ToolError(f"That is not the shopping list. It is {due.model_dump_json()}")
            kitchen.add_order(ctx.idempotency_key, packs)
    return f"Ordered {sum(packs.values())} packs for ${dollars:.2f}. They are in orders.csv."
