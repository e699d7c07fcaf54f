"""The built-in tools for a channel's knowledge, which changes only by a person's endorsement."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from sayso_tools.contract import Preview, Tool, ToolContext, host_of
from sayso_tools.host import MAX_FACT_CHARACTERS
from sayso_tools.python.decorator import make_tool

FactText = Annotated[str, Field(pattern=r"\S", max_length=MAX_FACT_CHARACTERS)]


async def remember(fact: FactText, ctx: ToolContext) -> str:
    """Propose a lasting fact for this channel's future threads. A person has to endorse it."""
    return f"Endorsed, and remembered as {await host_of(ctx).knowledge.add(fact)}."


async def _preview_remembering(fact: str, ctx: ToolContext) -> Preview:
    await host_of(ctx).knowledge.check_room()
    return Preview("Approving endorses this. Every later thread here will take it as true.")


async def forget(id: str, ctx: ToolContext) -> str:
    """Propose to remove a remembered fact."""
    await host_of(ctx).knowledge.remove(id)
    return "Forgotten."


async def _preview_forgetting(id: str, ctx: ToolContext) -> Preview:
    return Preview(await host_of(ctx).knowledge.describe(id))


async def recall(words: Annotated[str, Field(max_length=200)], ctx: ToolContext) -> str:
    """Search all of this channel's remembered facts for any of some words."""
    return "\n".join(await host_of(ctx).knowledge.search(words)) or "Nothing matches."


def _always_asking(title: str, tool: Tool) -> Tool:
    return replace(tool, title=title, always_asks=True, trusted=True)


MEMORY_TOOLS: list[Tool] = [
    _always_asking(
        "Remember a fact",
        make_tool(
            remember,
            risk="write",
            idempotent=True,
            describe=lambda fact, _: f"Remember “{fact}”",
            preview=_preview_remembering,
            built_in=True,
        ),
    ),
    _always_asking(
        "Forget a fact", make_tool(forget, risk="write", preview=_preview_forgetting, built_in=True)
    ),
    make_tool(
        recall,
        risk="read",
        describe=lambda words, _: f"Search my memory for “{words}”",
        trusted=True,
        built_in=True,
    ),
]
