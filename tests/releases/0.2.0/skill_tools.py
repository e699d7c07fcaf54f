"""Skills for tests, over the tools beside them."""

import asyncio
from typing import Literal

from ops_tools import HOME, deploy, note, read_orders

from sayso import SkillContext, StepFailed, ToolContext, judgment, skill, tool


@judgment
def tone_of(text: str) -> Literal["calm", "angry"]:
    """What is the tone of this text?"""


@tool(risk="read")
async def read_tone(text: str, ctx: ToolContext) -> str:
    """Tell a text's tone."""
    return await tone_of(ctx, text)


@skill
async def release(service: str, ctx: SkillContext) -> str:
    """Announce a release, and roll it out."""
    orders = await ctx.call("orders", read_orders, rows=2000)
    tone = await ctx.judge("tone", tone_of, service)
    wording = "reworded" if (HOME / "reword").exists() else "announced"
    await ctx.call("announce", note, text=f"{wording} {tone} {len(orders)}")
    try:
        return await ctx.call("roll out", deploy, service=service)
    except StepFailed as failure:
        return f"Not rolled out: {failure.outcome}"


@skill
async def greet_all(ctx: SkillContext) -> str:
    """Leave two notes for each of three people."""

    async def greet(name):
        tone = await ctx.judge(f"tone {name}", tone_of, name)
        for word in ("hello", "bye"):
            await ctx.call(f"{word} {name}", note, text=f"{word} {tone} {name}")

    await asyncio.gather(*map(greet, "abc"))
    return "Greeted."
