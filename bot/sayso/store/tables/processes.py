"""The processes that serve this database, and the reloads that admins have asked of them."""

from datetime import datetime
from typing import Any

from sqlmodel import Field

from sayso.store.tables.columns import json_column, random_key
from sayso.store.tables.rows import Row


class Replica(Row, table=True):
    __tablename__ = "replicas"
    id: str = Field(primary_key=True)
    name: str
    digest: str
    """Of the config that it has in force."""
    alive_until: datetime
    differs_since: datetime | None = None
    """From when it has seen another replica with another config."""
    is_reported: bool = False
    """Whether the admins know of that."""


class ReloadRequest(Row, table=True):
    """It is deleted when the admin gets the report."""

    __tablename__ = "reload_requests"
    id: str = random_key()
    asker: str
    channel: str
    at: datetime
    names: dict[str, str] = json_column()
    """Of the replicas that are to answer, by id."""
    results: dict[str, Any] = json_column(default_factory=dict)
    """The `ReloadResult` of each that has."""
