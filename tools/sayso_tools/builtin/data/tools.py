"""The tools that answer questions about a thread's stored results."""

import re
from typing import Any, Literal

from sayso_tools.builtin.data import child
from sayso_tools.builtin.data.tables import warnings_of
from sayso_tools.contract import Output, Share, ToolContext, ToolError, host_of

_SECONDS = 60
_MAX_BYTES = 300_000_000


async def read_result(
    ctx: ToolContext, name: str, line: int = 1, char: int = 1, search: str = ""
) -> str:
    """Read a stored result from a line on, or only lines containing `search`."""
    body = (await host_of(ctx).result(name)).body
    return str(await child.run("pages:read_page", body, line, char, search, seconds=_SECONDS))


async def query(ctx: ToolContext, sql: str) -> str:
    """Run a DuckDB SELECT; each stored result is a table. Use it for counts and totals."""
    answer, warnings = await over_results(ctx, "sql:answer", sql)
    return f"{answer}{warnings}"


async def chart(
    ctx: ToolContext, sql: str, title: str, kind: Literal["bar", "line", "scatter"] = "bar"
) -> Output:
    """Draw a query over stored results, and post the picture in the thread.

    Args:
        sql: A DuckDB SELECT. Its first column is the x axis, and each other a series of numbers.
    """
    (png, about), warnings = await over_results(ctx, "charts:draw", sql, title, kind)
    name = "_".join(re.findall(r"[^\W_]+", title.lower()))[:60] or "chart"
    return Output(
        f"The chart is posted in the thread. {about}{warnings}",
        share=Share(f"{name}.png", png, title),
    )


async def over_results(ctx: ToolContext, job: str, sql: str, *args: str) -> tuple[Any, str]:
    """Also the tables' warnings, since their summaries may have left the conversation."""
    host = host_of(ctx)
    names = await host.result_names()
    # Names are single words. One that is only a column's costs a load, and does no harm.
    words = set(re.findall(r"\w+", sql.lower()))
    tables, size = [], 0
    for name in names:
        if name.lower() in words:
            tables.append((name, dataset := await host.result(name)))
            if (size := size + len(dataset.body)) > _MAX_BYTES:
                raise ToolError(f"One query can read at most {_MAX_BYTES // 10**6} MB of results.")
    warnings = "".join(f"\n[{name}] {line}" for name, each in tables for line in warnings_of(each))
    return await child.run(job, sql, tables, names, *args, seconds=_SECONDS), warnings
