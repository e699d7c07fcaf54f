"""What signing in leaves behind."""

from datetime import datetime
from typing import Any

from sqlmodel import Field

from sayso.store.tables.columns import json_column
from sayso.store.tables.rows import Row


class Credential(Row, table=True):
    """A value of the OAuth client's: someone's tokens, or a sign-in that is under way."""

    __tablename__ = "credentials"
    key: str = Field(primary_key=True)
    owner: str = Field(index=True)
    connection: str
    ciphertext: str
    expires_at: datetime | None = Field(default=None, index=True)


class ToolList(Row, table=True):
    """What a server that needs a sign-in has listed, so that no token is needed to know it."""

    __tablename__ = "tool_lists"
    server: str = Field(primary_key=True)
    digest: str
    listing: dict[str, Any] = json_column()
