"""Large values, moved a chunk at a time so that other threads' transactions get their turns.

A blob counts only once another record names it, so one that is half written does no harm.
"""

from collections.abc import Iterator

from sqlmodel import select

from sayso.store.engine.database import Database, Transaction
from sayso.store.tables import Chunk, new_id

_CHUNK = 1_000_000


async def save(database: Database, thread_id: str, data: bytes) -> str:
    blob = new_id()
    for chunk in _chunks(blob, thread_id, data):
        await database.transact_until_up(_add, chunk)
    return blob


def put(tx: Transaction, thread_id: str, data: bytes) -> str:
    """For a few megabytes at most, which must be stored together with another change."""
    blob = new_id()
    for chunk in _chunks(blob, thread_id, data):
        tx.add(chunk)
    return blob


async def load(database: Database, blob: str) -> bytes:
    pieces: list[bytes] = []
    while piece := await database.transact(_piece, blob, len(pieces)):
        pieces.append(piece)
        if len(piece) < _CHUNK:
            break
    return b"".join(pieces)


def _add(tx: Transaction, chunk: Chunk) -> None:
    tx.merge(chunk)


def _piece(tx: Transaction, blob: str, number: int) -> bytes | None:
    return tx.exec(select(Chunk.data).where(Chunk.blob == blob, Chunk.number == number)).first()


def _chunks(blob: str, thread_id: str, data: bytes) -> Iterator[Chunk]:
    for number, start in enumerate(range(0, len(data), _CHUNK)):
        piece = data[start : start + _CHUNK]
        yield Chunk(blob=blob, number=number, thread_id=thread_id, data=piece)
