"""Uploads and large results: reading them, and answering questions about them.

The work is done in a child process, by the modules that `child.run` is given the names of.

tools, sql, pages, charts                  `query`, `read_result` and `chart`
child, worker, wire                        the child process
reading                                    tells what a file is, and picks its reader
delimited, workbooks, display, documents   readers of CSV, spreadsheets and JSON
images, pdfs, canvases, office, texts      readers of the rest
archives                                   unpacks, up to a limit
grids, headers, remarks, totals            finds the table among the rows
columns, column_types, numbers, dates      gives each column a type
timespans                                  reads hours and minutes
tables, keywords, stored                   the stored form
exports                                    CSV and xlsx for people
"""

import asyncio
from collections.abc import Callable
from typing import Any

from sayso_tools.builtin.data import child
from sayso_tools.builtin.data.stored import Clean
from sayso_tools.builtin.data.texts import as_lines
from sayso_tools.builtin.data.tools import chart, query, read_result
from sayso_tools.contract import LEGACY_ENCODING, MAX_FILE_BYTES, Tool, ToolError
from sayso_tools.host import Dataset, Media
from sayso_tools.python.decorator import make_tool

__all__ = [
    "DATA_TOOLS",
    "RESULT_TOOLS",
    "as_workbook",
    "digest_result",
    "fit_image",
    "read_pdf_text",
    "read_upload",
]


_IN_WORDS: dict[object, Callable[..., str]] = {
    query: lambda ctx, sql: "Query the data",
    chart: lambda ctx, sql, title, kind: f"Chart “{title}”",
}


def _built_in(*functions: Any) -> list[Tool]:
    # Longer than a child may take, since a call may have to wait for its turn.
    return [
        make_tool(each, risk="read", built_in=True, timeout="3m", describe=_IN_WORDS.get(each))
        for each in functions
    ]


RESULT_TOOLS = _built_in(read_result, query)
"""`read_result` and `query`, which are among the loop's own."""
DATA_TOOLS = _built_in(chart)
"""`chart`."""


async def digest_result(text: str, clean: Clean) -> Dataset:
    """A large result, as a table if it is one. What cannot be parsed is kept as text."""
    try:
        dataset: Dataset = await child.run("reading:read_text", text, clean=clean)
    except ToolError as error:
        # The tool has done its work by now, so its result must not be lost.
        return await asyncio.to_thread(as_lines, text, f"Kept as text. {error}")
    return dataset


async def read_upload(
    name: str, data: bytes, clean: Clean, legacy: str = LEGACY_ENCODING
) -> tuple[list[Dataset | Media], str]:
    """What a file holds, and what to tell people if it was read in the `legacy` encoding.

    `clean` redacts text. Raises ToolError with a sentence that is fit to show.
    """
    _check_size(data)
    parts, assumption = await child.run("reading:read_file", name, data, legacy, clean=clean)
    return parts, assumption


async def read_pdf_text(data: bytes) -> str:
    """It is not redacted. Raises ToolError."""
    _check_size(data)
    return str(await child.run("pdfs:pdf_text", data))


async def fit_image(data: bytes) -> Media:
    """Raises ToolError."""
    _check_size(data)
    media: Media = await child.run("images:read_image", data)
    return media


async def as_workbook(table: Dataset | str) -> bytes:
    """A stored table, or redacted CSV, as xlsx. Raises ToolError."""
    workbook: bytes = await child.run("exports:workbook_of", table)
    return workbook


def _check_size(data: bytes) -> None:
    if len(data) > MAX_FILE_BYTES:
        raise ToolError(f"The file is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
