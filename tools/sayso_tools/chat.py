"""Built-in tools that read the channel, and post files in the thread."""

import asyncio
import csv
import io
import json
import re
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from sayso_tools.contract import (
    MAX_FILE_BYTES,
    ChannelMessage,
    Output,
    Share,
    Tool,
    ToolContext,
    ToolError,
    host_of,
)
from sayso_tools.data import export
from sayso_tools.decorator import make_tool
from sayso_tools.spreadsheets import as_cell

_SEARCHED = 1_000
_MESSAGE_CHARACTERS = 4_000
_NAME_CHARACTERS = 100
_DELIMITERS = {"csv": ",", "tsv": "\t"}
# A double click on any other could run what the model wrote.
_INERT = {*_DELIMITERS, "txt", "md", "log", "json", "jsonl", "yaml", "yml", "toml", "sql", "diff"}

Thread = Annotated[str, Field(pattern=r"^[0-9]{1,12}\.[0-9]{6}$")]


async def read_channel(
    ctx: ToolContext,
    limit: Annotated[int, Field(ge=1, le=200)] = 30,
    thread: Thread | None = None,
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
    thread: Thread | None = None,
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


async def post_file(
    ctx: ToolContext,
    name: str = "",
    content: str | None = None,
    result: str | None = None,
    title: Annotated[str, Field(max_length=200)] = "",
) -> Output:
    """Post a text file in this thread, from either `content` or `result`.

    Args:
        name: The file's name, such as report.md or totals.csv. A result has one already.
        content: The whole text of the file.
        result: The name of a stored result or upload, to post all of it. A table becomes CSV.
        title: Shown above the file.
    """
    if content is not None and result is None:
        stem, kind = _name_parts(name)
        if kind in _DELIMITERS:
            content = _as_cells(content, _DELIMITERS[kind])
    elif result is not None and content is None:
        own, content = await asyncio.to_thread(export, result, await host_of(ctx).result(result))
        # It keeps its own ending, or a text could be passed off as a table with live formulas.
        stem, kind = _name_parts(name or own)[0], _name_parts(own)[1]
    else:
        raise ToolError("Give either content or result, and not both.")
    if not content.strip():
        raise ToolError("The file would be empty.")
    if len(content.encode(errors="replace")) > MAX_FILE_BYTES:
        raise ToolError(f"The file would be over the limit of {MAX_FILE_BYTES // 10**6} MB.")
    share = Share(f"{stem}.{kind}", content, title)
    return Output(f"{share.name} is being posted in the thread.", share=share)


def _name_parts(name: str) -> tuple[str, str]:
    """A stem and an ending that are safe to save on any system."""
    base = re.sub(r"[^\w .()-]+", "_", re.split(r"[/\\]", name)[-1]).strip(" .")
    stem, _, kind = base.rpartition(".")
    if not stem or kind.lower() not in _INERT:
        stem, kind = base, "txt"
    return stem[:_NAME_CHARACTERS].strip(" .-") or "file", kind.lower()


def _as_cells(table: str, delimiter: str) -> str:
    guarded = io.StringIO()
    rows = csv.reader(io.StringIO(table.lstrip("\ufeff"), newline=""), delimiter=delimiter)
    try:
        csv.writer(guarded, delimiter=delimiter).writerows(map(as_cell, row) for row in rows)
    except csv.Error as error:
        raise ToolError(f"The content is not a valid table: {error}.") from None
    return guarded.getvalue()


CHAT_TOOLS: list[Tool] = [
    make_tool(function, risk="read", built_in=True)
    for function in (read_channel, search_channel, post_file)
]
