"""Tools whose work ends later, is taken back, or comes in rows."""

import asyncio
import json
import os
import urllib.request
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated

from ops_tools import perform
from pydantic import AfterValidator

from sayso import (
    NeedsConfirmation,
    NeedsInput,
    Pending,
    Private,
    SkillContext,
    ToolContext,
    ToolError,
    skill,
    tool,
)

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


@tool(risk="write", poll=lambda state: f"The mean is {state['mean']}.")
def measure() -> str:
    """Start a job whose state is no valid JSON."""
    raise Pending("Measuring.", state={"mean": float("nan")}, poll_every="50ms")


@tool(risk="write", undo=revoke, undo_after=lambda lasts: lasts, undo_key=lambda role: role)
async def provision(role: str, lasts: str, ctx: ToolContext, timeout: str = "2h") -> str:
    """Give the requester a role. CI calls back when it has."""
    await perform("provision", ctx, role=role)
    ci("/jobs", {"notify": ctx.callback_url})
    raise Pending("Provisioning.", timeout=timeout)


@tool(risk="write", idempotent=True, undo=revoke, undo_after="1ms")
async def lend(role: str, ctx: ToolContext) -> str:
    """Give the requester a role for a moment."""
    await perform("lend", ctx, role=role)
    return "lent"


def still_ahead(time: datetime) -> datetime:
    if (HOME / "it-is-later").exists():
        raise ValueError("it must be in the future")
    return time


async def unreserve(until: datetime, ctx: ToolContext) -> None:
    await perform("unreserve", ctx, year=until.year)


@tool(risk="write", undo=unreserve, undo_after="1h")
def reserve(until: Annotated[datetime, AfterValidator(still_ahead)]) -> str:
    """Reserve the staging server."""
    return "reserved"


async def show_out(leaving: str, ctx: ToolContext) -> None:
    if leaving == "asks":
        raise NeedsInput("Which door?")
    if leaving == "warns" and not ctx.confirmed:
        raise NeedsConfirmation("They are in a meeting.")
    await perform("show_out", ctx)
    if leaving == "takes a while":
        ci("/jobs", {"notify": ctx.callback_url})
        raise Pending("Showing them out.")


@tool(risk="write", undo=show_out, undo_after=lambda lasts: lasts)
def let_in(leaving: str, lasts: str | None = None) -> str:
    """Let a visitor in. `leaving` says what the undo does."""
    return "let in"


@tool(risk="write")
async def refund_with_care(order: str, amount: Decimal, ctx: ToolContext) -> str:
    """Refund an order, after asking about any that is unusual."""
    if order.startswith("old") and not ctx.confirmed:
        raise NeedsConfirmation("This order is over a year old.")
    if order.startswith("split") and not ctx.answers:
        raise NeedsInput("To the card or the bank?", ["card", "bank"])
    await perform("refund", ctx, order=order, amount=str(amount))
    return f"refunded {order}"


@tool(risk="write", undo=revoke, undo_after="1h", timeout="3s")
def grant_slowly(role: str, ctx: ToolContext) -> Private:
    """Give the requester a role, in code that nothing can interrupt."""
    asyncio.run(perform("begin", ctx))
    asyncio.run(perform("grant", ctx, role=role))
    return Private("open sesame", model_sees="Granted.")


def end_slowly(ctx: ToolContext) -> None:
    asyncio.run(perform("revoke", ctx))


@tool(risk="write", undo=end_slowly, undo_after=lambda lasts: lasts, timeout="3s")
def admit(lasts: str | None = None) -> str:
    """Let the requester in. Nothing can interrupt its undo."""
    return "Admitted."


@tool(risk="write", timeout="3s")
def export_slowly(ctx: ToolContext) -> list[dict]:
    """Export more than the model can be shown."""
    asyncio.run(perform("export", ctx))
    return [{"order": number, "note": "packed and sent"} for number in range(2_000)]
