"""The built-in tool that reads what has been done in the channel."""

import json
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from sayso_tools.contract import InvalidArguments, ToolContext, host_of
from sayso_tools.host import ActionQuery
from sayso_tools.python.decorator import NameOfTool, make_tool
from sayso_tools.support.durations import parse_duration

ActionOutcome = Literal[
    "succeeded", "failed", "unknown", "waiting", "denied", "refused", "expired", "withdrawn"
]


async def past_actions(
    ctx: ToolContext,
    tool: NameOfTool | None = None,
    person: Annotated[str, Field(pattern=r"^[UW][A-Z0-9]{1,30}$")] | None = None,
    outcome: ActionOutcome | None = None,
    within: Annotated[str, Field(max_length=20)] | None = None,
    limit: Annotated[int, Field(ge=1, le=5_000)] = 50,
) -> str:
    """List the tool calls made in any thread of this channel, the latest first.

    Each row has the arguments, who asked, who signed, the rule that applied and the outcome.

    Args:
        tool: Only calls of the tool with this name.
        person: Only calls that the person with this Slack id asked for, decided or edited.
        outcome: Only calls that stand or ended this way.
        within: How far to look back, such as 24h or 30d.
        limit: How many. To count or add up, ask for many: a large result is a table for `query`.
    """
    try:
        seconds = None if within is None else parse_duration(within)
    except ValueError as error:
        raise InvalidArguments.of("within", str(error)) from None
    rows = await host_of(ctx).past_actions(ActionQuery(tool, person, outcome, seconds, limit + 1))
    found = {"older_matches_left_out": len(rows) > limit, "calls": rows[:limit]}
    return json.dumps(found, ensure_ascii=False)


PAST_ACTIONS = replace(make_tool(past_actions, risk="read", built_in=True), by_name_only=True)
