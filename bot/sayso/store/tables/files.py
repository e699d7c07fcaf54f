"""Results and files that are too large for the transcript."""

from sqlmodel import Field

from sayso.store.tables.rows import Row


class Chunk(Row, table=True):
    """Part of a blob. Each is written by itself, so that no transaction is long."""

    __tablename__ = "chunks"
    blob: str = Field(primary_key=True)
    number: int = Field(primary_key=True)
    thread_id: str = Field(foreign_key="threads.id", index=True)
    data: bytes


class StoredResult(Row, table=True):
    __tablename__ = "stored_results"
    thread_id: str = Field(foreign_key="threads.id", primary_key=True)
    name: str = Field(primary_key=True)
    blob: str
    layout: str
    summary: str
