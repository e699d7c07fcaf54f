"""Tools for tests. Each notes its start in a file, outside the bot's database."""

import asyncio
import json
import os
from pathlib import Path

from sayso import NeedsConfirmation, NeedsInput, ToolContext, ToolError, tool

HOME = Path(__file__).parent


async def perform(name, ctx, /, **arguments):
    with (HOME / "effects.jsonl").open("a") as effects:
        effect = {"tool": name, "key": ctx.idempotency_key, "by": ctx.requester, **arguments}
        effects.write(json.dumps(effect) + "\n")
    while (HOME / f"hold-{name}").exists():
        await asyncio.sleep(0.01)


@tool(risk="read")
async def read_item(name: str, ctx: ToolContext) -> str:
    """Look an item up."""
    await perform("read_item", ctx, name=name)
    return f"item says {name}"


@tool(risk="read")
def read_variable(name: str) -> str:
    """Read an environment variable."""
    return f"it is {os.environ[name]}"


@tool(risk="read")
def read_garbage(size: int = 1) -> str:
    """Return text that databases and APIs dislike."""
    return "nul\x00 surrogate\ud800 " * size


@tool(risk="read")
def read_orders(rows: int) -> list[dict]:
    """List orders."""
    return [{"id": n, "customer": f"c{n % 97}", "amount": n % 1000 / 100} for n in range(rows)]


@tool(risk="write")
async def note(text: str, ctx: ToolContext) -> str:
    """Add a note."""
    await perform("note", ctx, text=text)
    if text == "reject":
        raise ToolError("The notebook is full.")
    if text == "rant":
        raise ToolError(f"first{'x' * 50_000}last")
    if text == "explode":
        raise RuntimeError("the pen exploded")
    return f"noted {text[:20]}"


@tool(risk="write")
async def deploy(service: str, ctx: ToolContext, env: str = "production") -> str:
    """Roll a service out."""
    await perform("deploy", ctx, service=service, env=env)
    return f"deployed {service} to {env}"


@tool(risk="write", idempotent=True)
async def set_flag(name: str, ctx: ToolContext) -> str:
    """Turn a flag on."""
    await perform("set_flag", ctx, name=name)
    return "on"


@tool(risk="destructive")
async def delete_item(name: str, ctx: ToolContext) -> str:
    """Delete an item."""
    await perform("delete_item", ctx, name=name)
    return "deleted"


@tool(
    risk="write",
    describe=lambda amount: f"Refund ${amount:.2f}",
    preview=lambda amount: f"The balance goes down by {amount:g}.",
)
async def refund(amount: float, ctx: ToolContext) -> str:
    """Give money back."""
    await perform("refund", ctx, amount=amount)
    return "refunded"


@tool(risk="write")
async def restart(ctx: ToolContext) -> str:
    """Restart a host."""
    if not ctx.answers:
        raise NeedsInput("Which host?", ["web", "db"])
    if ctx.answers[0] == "db" and not ctx.confirmed:
        raise NeedsConfirmation("Twelve people are connected.")
    await perform("restart", ctx, host=ctx.answers[0])
    return "restarted"


def manager(requester: str) -> str:
    return {"U0ANA": "U0DEE", "U0CY": "U0ELI"}[requester]
