"""The built-in tool that selects rows, for the agent to make a call of each."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from sayso_tools.builtin.data.tools import over_results
from sayso_tools.contract import Arguments, Schema, ToolContext
from sayso_tools.python.decorator import NameOfTool, make_tool
from sayso_tools.support.words import in_words
from sayso_tools.waits import NeedsRows


async def for_each(ctx: ToolContext, tool: NameOfTool, sql: str) -> str:
    """Call a tool once for each row of a query over uploads and stored results, up to 5,000.

    Use it in place of typing out calls. People get one card, and afterwards a file of outcomes.

    Args:
        tool: The name of the tool to call.
        sql: A DuckDB SELECT whose columns are named as that tool's arguments. NULL leaves one out.
    """
    (columns, rows), warnings = await over_results(ctx, "sql:every_row", sql)
    raise NeedsRows(tool, partial(_as_arguments, columns, rows), warnings.strip())


def _as_arguments(
    columns: Sequence[tuple[str, bool]], rows: Sequence[Sequence[str | None]], schema: Schema
) -> list[Arguments]:
    """Cells come as text. The parameter's type says what they are, or else the column's does."""
    parameters = schema.get("properties", {})
    stays_text = [_takes_text(parameters.get(name), is_text) for name, is_text in columns]
    return [
        {
            name: cell if is_text else _parsed(cell)
            for (name, _), is_text, cell in zip(columns, stays_text, row, strict=True)
            if cell is not None
        }
        for row in rows
    ]


def _takes_text(parameter: Any, is_text: bool) -> bool:
    options = parameter.get("anyOf", [parameter]) if isinstance(parameter, dict) else []
    kinds = [each["type"] for each in options if isinstance(each, dict) and "type" in each]
    kinds = [kind for kind in kinds if kind != "null"]
    return any("string" in kind for kind in kinds) if kinds else is_text


def _parsed(cell: str) -> Any:
    with suppress(ValueError):  # Then validation says what is wrong with it.
        return json.loads(cell, parse_constant=str)
    return cell


def _in_words(ctx: ToolContext, tool: str, sql: str) -> str:
    return f"{in_words(tool)}, for each row"


FOR_EACH = replace(
    make_tool(for_each, risk="read", built_in=True, timeout="3m", describe=_in_words),
    by_name_only=True,
    is_skill=True,
    takes_rows=True,
)
