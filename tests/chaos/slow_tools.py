"""Writes that note their effect outside the bot's database, and last long enough to be hit."""

import asyncio
import json
import os
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from pydantic import AfterValidator

from sayso import NeedsSignIn, Pending, Private, ToolContext, tool

HOME = Path(__file__).parent
WRITTEN = "It is written."
LONG_ENOUGH = 0.2


def record(what, job, **more):
    entry = {"tool": what, "job": job, "pid": os.getpid(), "at": time.time()}
    with (HOME / "effects.jsonl").open("a") as effects:
        effects.write(json.dumps(entry | more) + "\n")


async def perform(name, job, detail, **more):
    record(name, job, detail=detail, **more)
    await asyncio.sleep(LONG_ENOUGH)
    return WRITTEN


def linger_once(moment, job):
    """It is no effect, only a chance to kill the replica just here."""
    with suppress(FileExistsError):
        (HOME / f"{job}.{moment}").touch(exist_ok=False)
        record(moment, job)
        time.sleep(LONG_ENOUGH)
    return job


@tool(risk="write")
def note(job: str, detail: str) -> str:
    """Add a note. As a plain function, it cannot be cancelled."""
    return asyncio.run(perform("note", job, detail))


@tool(risk="write")
async def deploy(job: str, detail: str) -> str:
    """Roll a service out."""
    return await perform("deploy", job, detail)


@tool(risk="write")
async def release(job: str, detail: str) -> str:
    """Publish a release."""
    return await perform("release", job, detail)


@tool(risk="write")
async def refund(job: str, detail: str, customer: str, amount: int) -> str:
    """Refund a customer."""
    return await perform("refund", job, detail, customer=customer, amount=amount)


def has_ended(job: str) -> str | None:
    return WRITTEN if (HOME / f"{job}.ended").exists() else None


@tool(risk="write", poll=has_ended)
async def rebuild(job: str, detail: str) -> str:
    """Start a job that has to be polled."""
    await perform("rebuild", job, detail)
    raise Pending("It is running.", poll_every="1s")


@tool(risk="write")
async def roll_back(job: str, detail: str, ctx: ToolContext) -> str:
    """Start a job that calls back, often before this has returned."""
    await perform("roll_back", job, detail, url=ctx.callback_url)
    await asyncio.sleep(3 * LONG_ENOUGH)
    raise Pending(f"It reports to {ctx.callback_url}")


async def revoke(job: str, detail: str) -> str:
    return await perform("revoke", job, detail)


@tool(risk="write", undo=revoke, undo_after=lambda seconds: f"{seconds}s")
async def grant(job: str, detail: str, seconds: int) -> str:
    """Give access for a time."""
    return await perform("grant", job, detail)


@tool(risk="write")
async def pay(
    job: Annotated[str, AfterValidator(lambda job: linger_once("freezing", job))],
    detail: str,
    amount: int,
) -> str:
    """Pay one row."""
    return await perform("pay", job, detail)


def payroll(arguments):
    """Names a row's approver. It is first called while the rows are surveyed."""
    linger_once("surveying", arguments["job"])
    return ["U0CY"]


@tool(risk="write")
async def reset(job: str, detail: str) -> Private:
    """Reset a password."""
    password = secrets.token_hex(16)
    return Private(password, model_sees=await perform("reset", job, detail, secret=password))


async def book(job: str, detail: str, ctx: ToolContext) -> str:
    """Book a desk. It is careless enough to repeat the token."""
    headers = {"Authorization": f"Bearer {ctx.access_token}"}
    try:
        with urlopen(Request(f"{os.environ['DESK_URL']}/me", headers=headers)) as response:
            account = json.load(response)["account"]
    except HTTPError:
        raise NeedsSignIn from None
    booking = secrets.token_hex(16)
    await perform("book", job, detail, account=account, secret=booking)
    return f"{WRITTEN} It is {booking} by {ctx.access_token}"


if "DESK_URL" in os.environ:  # Otherwise there is no such connection.
    book = tool(risk="write", connection="desk")(book)
