"""What other programs have asked."""

from sqlmodel import Field

from sayso.store.tables.rows import Row


class ClientRequest(Row, table=True):
    """It lets a client send anything twice. The request itself is a call."""

    __tablename__ = "client_requests"
    call_id: str = Field(foreign_key="calls.id", primary_key=True)
    thread_id: str = Field(foreign_key="threads.id")
    key: str = Field(index=True, unique=True)
    """A digest of the client's name and its idempotency key."""
    body: str
    """A digest of what it sent."""
    consumer: str | None = None
    """A digest of what the one who consumed it called themselves."""
