"""Code composes a week, a judgment critiques it, and the agent decides what to do about that."""

from typing import Literal, get_args

from kitchen import Avoidable, Day, Shopping
from meal_tools import Week, list_recipes, read_week, save_meals
from pydantic import BaseModel

from sayso import SkillContext, ToolError, judgment, skill

DAYS: tuple[Day, ...] = get_args(Day)


class Critique(BaseModel):
    verdict: Literal["accept", "patch", "replan", "ask"]
    reason: str
    day: Day | None = None


class Draft(BaseModel):
    meals: dict[Day, str]
    shopping: Shopping
    critique: Critique


@judgment
def critique_week(wishes: str, week: Week) -> Critique:  # type: ignore[empty-body]
    """Is this a good week of lunches for people with these wishes? Mind variety, time and cost.

    Verdicts: accept; patch, if one meal is wrong, and then name its day; replan, if several are;
    ask, if only they can say, and then your reason is the question for them.
    """


@skill
async def plan_week(
    wishes: str, ctx: SkillContext, avoid: tuple[Avoidable, ...] = (), max_minutes: int = 90
) -> Draft:
    """Compose a week from the five cheapest recipes within the limits, and have it critiqued.

    Args:
        wishes: All that people have asked for, in their words.
        avoid: What no meal may contain.
        max_minutes: The longest that a meal may take.
    """
    fitting = [
        offer
        for offer in await ctx.call("recipes", list_recipes)
        if offer.minutes <= max_minutes and not set(offer.contains) & set(avoid)
    ]
    if len(fitting) < len(DAYS):
        names = ", ".join(offer.name for offer in fitting) or "none"
        raise ToolError(f"Too few recipes fit ({names}). Ask people which limit may give.")
    cheapest = sorted(fitting, key=lambda offer: offer.dollars)
    meals = {day: offer.name for day, offer in zip(DAYS, cheapest, strict=False)}
    return await _save_and_critique(ctx, wishes, meals)


@skill
async def patch_week(wishes: str, day: Day, recipe: str, ctx: SkillContext) -> Draft:
    """Swap one day's meal, keep the others, and have the week critiqued again.

    Args:
        wishes: All that people have asked for, in their words.
        recipe: A name from list_recipes.
    """
    if not (await ctx.call("week", read_week)).meals:
        raise ToolError("There is no week yet. Call plan_week.")
    return await _save_and_critique(ctx, wishes, {day: recipe})


async def _save_and_critique(ctx: SkillContext, wishes: str, meals: dict[Day, str]) -> Draft:
    week: Week = await ctx.call("save", save_meals, meals=meals)
    return Draft(
        meals={day: recipe.name for day, recipe in week.meals.items()},
        shopping=week.shopping,
        critique=await ctx.judge("critique", critique_week, wishes, week),
    )
