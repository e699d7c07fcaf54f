"""The frozen rows of a `for_each`."""

from datetime import datetime
from typing import Any

from sqlmodel import Field

from sayso.store.tables.columns import json_column
from sayso.store.tables.rows import Row


class Bulk(Row, table=True):
    __tablename__ = "bulks"
    call_id: str = Field(foreign_key="calls.id", primary_key=True)
    thread_id: str = Field(foreign_key="threads.id", index=True)
    tool: str
    fingerprint: str
    size: int
    warnings: str
    """What was said of the tables when they were read."""
    surveyed_under: str = ""
    """A digest of the policy and the people by which its rows were last judged."""
    survey: dict[str, Any] | None = json_column(default=None)
    """The `Survey` that came of that."""
    leaves_out_exceptions: bool = False
    position: int = 0
    """The number of the latest row that was made a call."""
    went_on_after: int = 0
    """The number of the row after which someone last said to go on."""
    people_checked_at: datetime | None = None


class BulkRow(Row, table=True):
    __tablename__ = "bulk_rows"
    call_id: str = Field(foreign_key="bulks.call_id", primary_key=True)
    number: int = Field(primary_key=True)
    arguments: dict[str, Any] = json_column()
    problem: str
    """Why its arguments cannot be used."""
    refusal: str
    group: int | None
    """Its place among the survey's groups. None if it is invalid or refused."""
    repeats: int | None
    """The earlier row that it equals, or 0 for an earlier call in the thread."""
