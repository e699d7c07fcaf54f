"""The built-in tool that posts a file in the thread."""

import asyncio
import re
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from sayso_tools.builtin.data import as_workbook
from sayso_tools.builtin.data.exports import export, for_excel, rows_in
from sayso_tools.contract import (
    MAX_FILE_BYTES,
    Output,
    Share,
    Tool,
    ToolContext,
    ToolError,
    host_of,
)
from sayso_tools.python.decorator import make_tool

_NAME_CHARACTERS = 100
_DELIMITERS = {"csv": ",", "tsv": "\t"}
# A double click on any other could run what the model wrote.
_INERT = {*_DELIMITERS, "txt", "md", "log", "json", "jsonl", "yaml", "yml", "toml", "sql", "diff"}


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
    stem, kind = _name_parts(name)
    data: str | bytes
    if content is not None and result is None:
        if not content.strip():
            raise ToolError("The file would be empty.")
        data = content
        if kind in _DELIMITERS:
            data = for_excel(rows_in(content, _DELIMITERS[kind]), _DELIMITERS[kind])
    elif result is not None and content is None:
        dataset = await host_of(ctx).result(result)
        if kind == "xlsx":
            data = await as_workbook(dataset)
        else:
            own, data = await asyncio.to_thread(export, result, dataset)
            # It keeps its own ending, or a text could be passed off as a table with live formulas.
            stem, kind = _name_parts(name or own)[0], _name_parts(own)[1]
    else:
        raise ToolError("Give either content or result, and not both.")
    if isinstance(data, str) and len(data.encode(errors="replace")) > MAX_FILE_BYTES:
        raise ToolError(f"The file would be over the limit of {MAX_FILE_BYTES // 10**6} MB.")
    share = Share(f"{stem}.{kind}", data, title)
    return Output(f"{share.name} is being posted in the thread.", share=share)


def _name_parts(name: str) -> tuple[str, str]:
    """A stem and an ending that are safe to save on any system."""
    base = re.sub(r"[^\w .()-]+", "_", re.split(r"[/\\]", name)[-1]).strip(" .")
    stem, _, kind = base.rpartition(".")
    if not stem or kind.lower() not in {*_INERT, "xlsx"}:
        stem, kind = base, "txt"
    return stem[:_NAME_CHARACTERS].strip(" .-") or "file", kind.lower()


# The docstring is in the fingerprint that open cards hold, so news of xlsx goes here.
POSTING_TOOLS: list[Tool] = [
    replace(
        make_tool(post_file, risk="read", trusted=True, built_in=True),
        description="Post a file in this thread, from either `content` or `result`. For Excel, end "
        "`name` in .xlsx, and give a stored table, or CSV with plain numbers and ISO dates.",
    )
]
