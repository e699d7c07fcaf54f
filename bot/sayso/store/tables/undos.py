"""Calls that can be taken back."""

from datetime import datetime
from typing import Any

from sqlalchemy import Index
from sqlmodel import Field

from sayso.domain.transitions import UndoState
from sayso.store.tables.columns import json_column, name_column
from sayso.store.tables.rows import Row


class Undo(Row, table=True):
    """It holds all that taking the call back needs, so it outlasts a purge of the call's thread."""

    __tablename__ = "undos"
    __table_args__ = (
        Index("ix_undos_live", "state", "due_at"),
        Index("ix_undos_key", "key", "state"),
    )
    call_id: str = Field(foreign_key="calls.id", primary_key=True)
    thread_id: str = Field(foreign_key="threads.id", index=True)
    own_thread_id: str | None = Field(default=None, foreign_key="threads.id", index=True)
    """Where it runs, so that nothing in the call's thread can stop it or hold it up."""
    channel: str
    thread_ts: str | None
    starter: str
    people: list[str] = json_column()
    """Who asked for the call, and who approved it."""
    line: str
    arguments: dict[str, Any] = json_column()
    result: str | None = None
    state: UndoState = name_column(UndoState)
    due_at: datetime | None = None
    """When the effect is to end. None if only a click undoes it."""
    key: str | None = None
    """A digest that overlapping calls share."""
    asked_by: str | None = None
    attempt_id: str | None = None
    """The latest call that was to take it back."""
    failures: int = 0
    round: int = 1
    """It goes up if the effect may have come back after it was undone."""
    next_at: datetime | None = None
    """When it is next tried, or people are next reminded."""
    receipt_key: str | None = None
