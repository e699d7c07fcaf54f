"""SQL over stored results, in a database that can reach nothing else."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from sayso_tools.builtin.data.keywords import quote_tables
from sayso_tools.builtin.data.stored import Layout, as_csv, rows_of
from sayso_tools.builtin.data.texts import clip, listed
from sayso_tools.contract import ToolError
from sayso_tools.host import Dataset
from sayso_tools.support.words import counted

Tables = Sequence[tuple[str, Dataset]]

_ROWS = 200
_BYTES = 20_000
_CELL_BYTES = 2000
_MOST_CALLS = 5_000
_ALL_ROWS = 5_000_000
_NESTED = ("list", "array", "struct", "map")
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "memory_limit": "1500MB",
    "threads": 2,
    "temp_directory": "",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "python_enable_replacements": False,
}
_READS = ("SELECT", "EXPLAIN", "MULTI")  # The last is what PIVOT becomes.


def answer(sql: str, tables: Tables, names: Sequence[str]) -> str:
    with selected(sql, tables, names) as relation:
        header = relation.columns
        # DuckDB's own spelling is exact for every type.
        cells = f"left(columns(*)::varchar, {_CELL_BYTES + 1})"
        rows = relation.limit(_ROWS + 1).project(cells).fetchall()
    lines = [clip(as_csv([header]).removesuffix("\r\n"), _BYTES // 4)]
    room, is_clipped = _BYTES - len(lines[0].encode()), False
    for row in rows[:_ROWS]:
        whole = ["NULL" if cell is None else cell for cell in row]
        line = clip(as_csv([[clip(cell, _CELL_BYTES) for cell in whole]])[:-2], _BYTES * 2 // 3)
        if (room := room - len(line.encode()) - 1) < 0:
            break
        is_clipped |= line != as_csv([whole])[:-2]
        lines.append(line)
    ending = counted(len(lines) - 1, "row")
    if len(lines) - 1 < len(rows):
        ending = f"Cut after {ending}; there are more. Aggregate, filter, or use OFFSET"
    if is_clipped:
        ending += ". Long values are cut at …; use substr() or fewer columns for the rest"
    return "\n".join([*lines, f"[{ending}.]"])


def every_row(sql: str, tables: Tables, names: Sequence[str]) -> list[Any]:
    """Each column's name and whether it is text, and the rows in DuckDB's exact spelling."""
    with selected(sql, tables, names) as relation:
        header, kinds = relation.columns, [kind.id for kind in relation.types]
        if twice := [name for name in header if header.count(name) > 1]:
            raise ToolError(f"Two columns are named {twice[0]}. Give each argument once.")
        cells = ", ".join(
            f"to_json(#{number})::varchar" if kind in _NESTED else f"#{number}::varchar"
            for number, kind in enumerate(kinds, start=1)
        )
        rows = relation.limit(_MOST_CALLS + 1).project(cells).fetchall()
    if len(rows) > _MOST_CALLS:
        raise ToolError(
            f"The query gives more than the limit of {_MOST_CALLS:,} rows. None was run."
        )
    if sum(len(cell or "") for row in rows for cell in row) > _ALL_ROWS:
        raise ToolError(f"The rows are over the limit of {_ALL_ROWS:,} characters. None was run.")
    return [[(name, kind == "varchar") for name, kind in zip(header, kinds, strict=True)], rows]


@contextmanager
def selected(sql: str, tables: Tables, names: Sequence[str]) -> Iterator[duckdb.DuckDBPyRelation]:
    """The query's rows, yet to be fetched. `names` are those of all of the thread's results."""
    with duckdb.connect(config=_SETTINGS) as database:
        try:
            try:
                statements = database.extract_statements(sql)
            except duckdb.ParserException:  # The file may have been order.csv.
                statements = database.extract_statements(sql := quote_tables(sql, names))
            if len(statements) != 1 or statements[0].type.name not in _READS:
                raise ToolError("Send one SELECT. Nothing is kept between queries, so use WITH.")
            for name, dataset in tables:
                _load(database, name, dataset)
            database.execute("SET TimeZone = 'UTC'; SET enable_external_access = false")
            database.execute("SET lock_configuration = true")
            relation = database.sql(sql)
            if relation is None:
                raise ToolError("That gives no rows. Send one SELECT.")
            yield relation
        except duckdb.Error as error:
            raise ToolError(_explained(error, tables, names)) from None


def _load(database: duckdb.DuckDBPyConnection, name: str, dataset: Dataset) -> None:
    layout = Layout.of(dataset)
    create = 'CREATE TABLE "' + name.replace('"', '""') + '" AS'
    if layout.kind == "json":
        database.execute(f"{create} SELECT ?::JSON AS json", [dataset.body.decode()])
    elif layout.kind == "text":
        database.execute(
            f"{create} SELECT generate_subscripts(lines, 1) AS line, "
            "rtrim(unnest(lines), chr(13)) AS text FROM (SELECT split(?, chr(10)) AS lines)",
            [dataset.body.decode().removesuffix("\n")],
        )
    else:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            path.write_bytes(memoryview(dataset.body)[layout.start :])
            database.execute(
                f"{create} FROM read_csv($path, columns = $columns, header = true, "
                """auto_detect = false, delim = ',', quote = '"', escape = '"', """
                r"new_line = '\r\n', parallel = false, max_line_size = $size, buffer_size = $size)",
                {
                    "path": str(path),
                    "columns": dict(zip(next(rows_of(dataset)), layout.types, strict=True)),
                    "size": len(dataset.body) + 1000,
                },
            )


def _explained(error: duckdb.Error, tables: Tables, names: Sequence[str]) -> str:
    message = clip(str(error), 1500)
    if isinstance(error, duckdb.OutOfMemoryException):
        return (
            "The query needs more than the limit of 1.5 GB of memory. Filter or aggregate sooner."
        )
    if isinstance(error, duckdb.PermissionException):
        return "A query can read only stored results: no files, network or extensions."
    if isinstance(error, duckdb.ParserException):
        return f'{message}\nPut a name that is a keyword or has spaces in double quotes: "order".'
    if isinstance(error, duckdb.BinderException) and tables:
        return "\n".join([message, *(f"{name} has: {_columns(data)}" for name, data in tables[:5])])
    if isinstance(error, duckdb.CatalogException | duckdb.BinderException):
        return f"{message}\nThis thread's results: {listed(names, 1000) or 'none'}."
    return message


def _columns(dataset: Dataset) -> str:
    layout = Layout.of(dataset)
    if layout.kind != "table":
        return "json JSON" if layout.kind == "json" else "line BIGINT, text VARCHAR"
    pairs = zip(next(rows_of(dataset)), layout.types, strict=True)
    return listed([f'"{name}" {kind}' for name, kind in pairs], 1500)
