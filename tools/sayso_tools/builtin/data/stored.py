"""The stored form of a dataset. Every later release must be able to read it.

The body is UTF-8. That of a table is CSV with a header and CRLF line ends, where numbers and dates
are spelled as SQL reads them, and an empty cell is NULL. Text that stood around the table comes
before it.
"""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from sayso_tools.contract import MAX_RESULT_BYTES
from sayso_tools.host import Dataset

Clean = Callable[[str], str]

csv.field_size_limit(MAX_RESULT_BYTES)


@dataclass(frozen=True)
class Layout:
    kind: Literal["table", "json", "text"]
    types: Sequence[str] = ()
    """Each column's SQL type. Their names are in the body."""
    start: int = 0
    """The byte at which the header begins."""
    version: int = 1

    def dump(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @staticmethod
    def of(dataset: Dataset) -> "Layout":
        return Layout(**json.loads(dataset.layout))


def as_csv(rows: Iterable[Iterable[str]]) -> str:
    out = io.StringIO()
    csv.writer(out).writerows(rows)
    return out.getvalue()


def rows_of(dataset: Dataset) -> Iterator[list[str]]:
    """A table's header, and then its rows."""
    body = io.BytesIO(dataset.body)
    body.seek(Layout.of(dataset).start)
    return csv.reader(io.TextIOWrapper(body, "utf-8", newline=""))
