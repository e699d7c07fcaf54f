"""Tools that act under the connection `desk`."""

import json
import os
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from sayso import NeedsSignIn, Pending, SkillContext, ToolContext, skill, tool


def _ask(what: str, ctx: ToolContext, body: bytes | None = None) -> str:
    with Path("effects.jsonl").open("a") as effects:
        effects.write(json.dumps({"tool": what, "pid": os.getpid()}) + "\n")
    headers = {"Authorization": f"Bearer {ctx.access_token}"}
    try:
        with urlopen(Request(f"{os.environ['DESK_URL']}/{what}", body, headers)) as response:
            return json.load(response)["account"]
    except HTTPError:
        raise NeedsSignIn from None


@tool(risk="read", connection="desk")
def my_account(ctx: ToolContext) -> str:
    """Say whose account this is. It is careless enough to repeat the token."""
    return f"You are {_ask('me', ctx)}, by {ctx.access_token}"


@tool(
    risk="write",
    connection="desk",
    poll=lambda ctx: f"Reserved for {_ask('status', ctx)}",
    undo=lambda ctx: _ask("release", ctx, b""),
)
def reserve(ctx: ToolContext) -> str:
    """Reserve a desk, which takes a while."""
    _ask("reserve", ctx, b"")
    raise Pending("", poll_every="1s")


@tool(risk="write", connection="desk")
def order_report() -> str:
    """Order a report, which calls back."""
    raise Pending("")


@tool(risk="write", connection="desk", undo=lambda ctx: _ask("return", ctx, b""), undo_after="1h")
def borrow(ctx: ToolContext) -> str:
    """Borrow a screen for an hour."""
    return f"Lent to {_ask('borrow', ctx, b'')}"


@skill
async def settle_in(ctx: SkillContext) -> str:
    """Find out who is asking, then borrow a screen."""
    await ctx.call("who", my_account)
    return await ctx.call("screen", borrow)
