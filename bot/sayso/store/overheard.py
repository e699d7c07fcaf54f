"""Storing many messages at once, as context that needs no intake."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import insert
from sqlmodel import select

from sayso.domain.inputs import Message
from sayso.store.tables import InboxItem, InboxState
from sayso.store.tables.threads import NOTE
from sayso.store.thread import ThreadState


@dataclass(frozen=True)
class Overheard:
    key: str
    message: Message
    line: str
    """What the model is to read of it, if anything."""
    has_files: bool = False
    """Whether its files are to be read."""


def inbox_keys(thread: ThreadState) -> set[str]:
    return set(thread.tx.exec(select(InboxItem.key).where(InboxItem.thread_id == thread.id)))


def store_stretch(thread: ThreadState, stretch: Sequence[Overheard]) -> None:
    """Messages that follow one another. The first row has all their lines, so the loop loads few.

    Each still has a row, whose key turns a late event away, and by which a purge finds its author.
    """
    rows = [
        {
            "thread_id": thread.id,
            "key": each.key,
            "user": each.message.user,
            "payload": _payload(each),
            "state": InboxState.OVERHEARD if each.has_files else InboxState.CLOSED,
            "line": "",
            "words": "",
            "sent_at": datetime.fromtimestamp(float(each.message.ts), UTC),
        }
        for each in stretch
    ]
    lines = "\n\n".join(each.line for each in stretch if each.line)
    rows[0] |= {"state": InboxState.OVERHEARD, "line": lines}
    thread.tx.exec(insert(InboxItem), rows)


def _payload(each: Overheard) -> Mapping[str, object]:
    """The message is kept only if its files are to be read, or it is more than a person's words."""
    message = each.message
    if not (each.has_files or message.attached_lines or message.app):
        return NOTE
    bare = {} if each.has_files else {"text": "", "files": []}
    return message.model_dump(mode="json") | {"is_past": True} | bare
