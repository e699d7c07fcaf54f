"""Built-in tools that read the channel."""

import json
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from sayso_tools.contract import Tool, ToolContext, host_of
from sayso_tools.host import ChannelMessage
from sayso_tools.python.decorator import make_tool

_SEARCHED = 1_000
_MESSAGE_CHARACTERS = 4_000

ThreadTs = Annotated[str, Field(pattern=r"^[0-9]{1,12}\.[0-9]{6}$")]


async def read_channel(
    ctx: ToolContext,
    limit: Annotated[int, Field(ge=1, le=200)] = 30,
    thread: ThreadTs | None = None,
) -> str:
    """Read the latest messages in this channel, oldest first.

    Args:
        limit: How many.
        thread: A message's ts, to read its thread in place of the channel's top level.
    """
    return _listing(await host_of(ctx).recent_messages(limit, thread)) or "There are no messages."


async def search_channel(
    words: Annotated[str, Field(pattern=r"\S", max_length=200)],
    ctx: ToolContext,
    limit: Annotated[int, Field(ge=1, le=100)] = 20,
    thread: ThreadTs | None = None,
) -> str:
    """Search the latest 1,000 messages at this channel's top level, or in one of its threads.

    Args:
        words: A message matches if its text or author holds every one, in any order or case.
        limit: How many of the latest matches to show.
        thread: A message's ts, to search its thread in place of the channel's top level.
    """
    messages, wanted = await host_of(ctx).recent_messages(_SEARCHED, thread), words.casefold()
    found = [
        message
        for message in messages
        if all(word in f"{message.author} {message.text}".casefold() for word in wanted.split())
    ]
    place = "in that thread" if thread else "at the top level, without replies"
    lead = f"Matches: {len(found)}, among the latest {len(messages)} messages {place}."
    if len(found) > limit:
        lead += f" The latest {limit} follow."
    return f"{lead}\n\n{_listing(found[-limit:])}".rstrip()


def _listing(messages: Sequence[ChannelMessage]) -> str:
    return "\n\n".join(map(_entry, messages))


def _entry(message: ChannelMessage) -> str:
    """Only a label can start a line: the text is quoted, and the name is one JSON string."""
    author = json.dumps(" ".join(message.author.split()), ensure_ascii=False)
    label = f"{author}, {message.at:%Y-%m-%d %H:%M} UTC, ts {message.ts}"
    if message.replies:
        label += f", replies: {message.replies}"
    if (extra := len(message.text) - _MESSAGE_CHARACTERS) > 0:
        label += f", {extra:,} more characters not shown"
    lines = message.text[:_MESSAGE_CHARACTERS].splitlines()
    return "\n".join([f"[{label}]", *(f"> {line}" for line in lines)])


CHAT_TOOLS: list[Tool] = [
    make_tool(function, risk="read", built_in=True) for function in (read_channel, search_channel)
]
