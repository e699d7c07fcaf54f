"""The built-in tools that make, list and cancel schedules."""

import textwrap
from datetime import UTC, datetime
from itertools import islice
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from sayso_tools.contract import Preview, Tool, ToolContext, ToolError, host_of
from sayso_tools.python.decorator import make_tool
from sayso_tools.support.timing import Timing, check_cron, check_zone

Prompt = Annotated[str, Field(pattern=r"\S", max_length=3000)]
Cron = Annotated[str, AfterValidator(check_cron)]
Zone = Annotated[str, AfterValidator(check_zone)]


async def create_schedule(
    prompt: Prompt,
    ctx: ToolContext,
    cron: Cron | None = None,
    at: datetime | None = None,
    timezone: Zone | None = None,
) -> str:
    """Have a request run later in this channel, in a new thread: once, or again and again.

    Args:
        prompt: What you are to do then. You will not see this thread, so make it complete.
        cron: Five fields, for a recurring one.
        at: The local date and time, for a single one.
        timezone: An IANA name. The default is the requester's.
    """
    timing = await _timing(ctx, cron, at, timezone or ctx.approved_basis.partition(" ")[0])
    name = await host_of(ctx).schedules.create(prompt, timing)
    return f"Created schedule {name}. {_account(timing)}"


async def _describe_creation(
    prompt: str, ctx: ToolContext, cron: str | None, at: datetime | None, timezone: str | None
) -> str:
    timing = await _timing(ctx, cron, at, timezone)
    return f"Schedule “{textwrap.shorten(prompt, 100, placeholder='…')}”: {timing.in_words()}"


async def _preview_creation(
    prompt: str, ctx: ToolContext, cron: str | None, at: datetime | None, timezone: str | None
) -> Preview:
    timing = await _timing(ctx, cron, at, timezone)
    await host_of(ctx).schedules.check(timing)
    # The zone that was shown is the one that is used, even if the requester has moved since.
    basis = f"{timing.timezone} {ctx.idempotency_key}"
    return Preview(_account(timing).partition("\n")[2], basis)  # The headline has its first line.


async def _timing(
    ctx: ToolContext, cron: str | None, at: datetime | None, timezone: str | None
) -> Timing:
    if (cron is None) == (at is None):
        raise ToolError("Give either `cron` or `at`.")
    zone = timezone or await host_of(ctx).schedules.requesters_zone()
    if at and at.tzinfo is None:
        at = at.replace(tzinfo=ZoneInfo(zone))
    try:
        return Timing(zone, cron, at and at.astimezone(UTC))
    except OverflowError:
        raise ToolError("That date is out of range.") from None


def _account(timing: Timing) -> str:
    times = islice(timing.after(datetime.now(UTC)), 3 if timing.cron else 0)
    return "\n".join([timing.in_words(), *(f"Next: {timing.local(time)}" for time in times)])


async def list_schedules(ctx: ToolContext) -> str:
    """List this channel's schedules."""
    return "\n".join(await host_of(ctx).schedules.listing()) or "There are none."


async def cancel_schedule(id: str, ctx: ToolContext) -> str:
    """Cancel one of this channel's schedules. Only its creators and admins may."""
    return f"Cancelled: {await host_of(ctx).schedules.cancel(id)}"


async def _preview_cancellation(id: str, ctx: ToolContext) -> Preview:
    return Preview(await host_of(ctx).schedules.cancel(id, for_real=False))


SCHEDULE_TOOLS: list[Tool] = [
    make_tool(
        create_schedule,
        risk="write",
        idempotent=True,
        describe=_describe_creation,
        preview=_preview_creation,
        trusted=True,
        built_in=True,
    ),
    make_tool(list_schedules, risk="read", built_in=True),
    make_tool(cancel_schedule, risk="write", preview=_preview_cancellation, built_in=True),
]
