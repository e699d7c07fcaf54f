"""Writes that note their effect outside the bot's database, and last long enough to be hit."""

import asyncio
import json
import os
import time
from pathlib import Path

from sayso import ToolContext, tool


async def perform(name, ctx, **arguments):
    effect = {"tool": name, "key": ctx.idempotency_key, "pid": os.getpid(), "at": time.time()}
    with Path(__file__).with_name("effects.jsonl").open("a") as effects:
        effects.write(json.dumps(effect | arguments) + "\n")
    await asyncio.sleep(0.2)
    return "It is written."


@tool(risk="write")
async def note(job: str, detail: str, ctx: ToolContext) -> str:
    """Add a note."""
    return await perform("note", ctx, job=job, detail=detail)


@tool(risk="write")
async def deploy(job: str, detail: str, ctx: ToolContext) -> str:
    """Roll a service out."""
    return await perform("deploy", ctx, job=job, detail=detail)
