"""Tools whose work ends later, is taken back, or comes in rows."""

import json
import os
import urllib.request
from decimal import Decimal
from pathlib import Path

from ops_tools import perform

from sayso import Pending, SkillContext, ToolContext, ToolError, skill, tool

HOME = Path(__file__).parent


def ci(path, body=None):
    data = None if body is None else json.dumps(body).encode()
    with urllib.request.urlopen(os.environ["CI_URL"] + path, data) as response:
        return json.load(response)


def pipeline(state: str) -> str | None:
    status = ci(f"/jobs/{state}")["status"]
    if status == "failed":
        raise ToolError("Stage 2 of 3 broke.")
    return None if status == "running" else f"pipeline {state} {status}"


@tool(risk="write", trusted=True, describe=lambda service: f"Roll back {service}")
def roll_back(service: str, ctx: ToolContext, timeout: str = "2h") -> str:
    """Roll a service back. CI calls back when it has."""
    job = ci("/jobs", {"service": service, "notify": ctx.callback_url})
    raise Pending(f"It reports to {ctx.callback_url}", state=job["id"], timeout=timeout)


@tool(risk="write", poll=pipeline, describe=lambda service: f"Rebuild {service}")
def rebuild(service: str, timeout: str = "2h", every: str = "50ms") -> str:
    """Rebuild a service."""
    job = ci("/jobs", {"service": service})
    raise Pending("The pipeline is running.", state=job["id"], timeout=timeout, poll_every=every)


@skill
async def release(service: str, ctx: SkillContext) -> str:
    """Rebuild a service, and note that."""
    built = await ctx.call("build", rebuild, service=service)
    return await ctx.call("note", "note", text=built)


async def revoke(role: str, result: dict | None, ctx: ToolContext) -> str:
    await perform("revoke", ctx, role=role, result=result)
    if (HOME / "revoke-refuses").exists():
        raise ToolError("The directory is read-only.")
    if (HOME / "revoke-breaks").exists():
        raise ConnectionError("reset")
    return f"revoked {role}"


@tool(
    risk="write",
    undo=revoke,
    undo_after=lambda lasts: lasts,
    undo_key=lambda role: role,
    describe=lambda role: f"Grant {role}",
)
async def grant(role: str, ctx: ToolContext, lasts: str | None = None) -> dict:
    """Give the requester a role."""
    await perform("grant", ctx, role=role)
    if role == "nobody":
        raise ToolError("There is no such role.")
    return {"binding": f"b-{role}"}


@tool(risk="write", describe=lambda order, amount: f"Refund ${amount} on order {order}")
async def refund_order(order: str, amount: Decimal, ctx: ToolContext, customer: str = "") -> str:
    """Refund an order."""
    await perform(
        f"refund-{order}" if order.startswith("slow") else "refund",
        ctx,
        order=order,
        amount=str(amount),
    )
    if order.startswith("bad"):
        raise ToolError("There is no such order.")
    if order.startswith("lost"):
        raise ConnectionError("reset")
    return f"refunded {order}"


@skill
async def refund_many(count: int, ctx: SkillContext) -> str:
    """Refund the first so many orders."""
    for number in range(count):
        await ctx.call(f"order-{number}", refund_order, order=str(number), amount=1)
    return "all refunded"
