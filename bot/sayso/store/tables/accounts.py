"""Who has connected which account."""

from datetime import datetime

from sqlmodel import Field

from sayso.store.tables.rows import Row


class SignIn(Row, table=True):
    __tablename__ = "sign_ins"
    owner: str = Field(primary_key=True)
    """A person, or EVERYONE."""
    connection: str = Field(primary_key=True)
    by: str
    at: datetime
