"""Erasing what people wrote.

Most rows stay, emptied. An inbox key turns a redelivered event away, a wait answers an old button,
a call remembers an unknown outcome, and runs and usage hold what was spent.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Text, cast, delete, exists, func, or_, update
from sqlmodel import col, select

from sayso.domain.events import EventKind
from sayso.domain.transitions import CallState, UndoState, WaitState
from sayso.store import audit, undos
from sayso.store.engine.database import Transaction
from sayso.store.outbox import SECOND_LOOK
from sayso.store.routing import threads_at
from sayso.store.tables import (
    Bulk,
    BulkRow,
    Call,
    Chunk,
    Event,
    Fact,
    InboxItem,
    InboxState,
    OutboxItem,
    Revision,
    Run,
    Schedule,
    Seal,
    StoredResult,
    Thread,
    TranscriptMessage,
    Undo,
    Wait,
)
from sayso.store.thread import ThreadState

_PAGE = 250
_CHUNKS_AT_ONCE = 4
_PURGED = "(purged)"
_OPENING = "[The earlier messages of this thread have been erased.]"
_EMPTY_INPUT: dict[str, Any] = {
    "payload": {},
    "line": "",
    "words": "",
    "attached": None,
    "state": InboxState.CLOSED,
}
_EMPTY_CALL: dict[str, Any] = {
    **dict.fromkeys(("digest", "problem", "doubt", "reason", "result"), ""),
    "line": _PURGED,
    **dict.fromkeys(("step_key", "callback_token", "callback"), None),
    "answers": [],
    "media": [],
    "reported": True,
}
_EMPTY_NOTICE: dict[str, Any] = {"key": _PURGED, "notice": {}, "error": _PURGED, "lane": None}


def _has(table: Any, *conditions: Any) -> ColumnElement[bool]:
    return exists().where(table.thread_id == Thread.id, *conditions)


_IS_WORDED = cast(InboxItem.payload, Text) != "{}"
_IS_POSTED = col(OutboxItem.key) != _PURGED
_IS_FOR_PEOPLE = ~col(OutboxItem.key).startswith(SECOND_LOOK)
_HAS_WORDS = (
    _has(InboxItem, _IS_WORDED) | _has(OutboxItem, _IS_POSTED) | _has(Call, Call.line != _PURGED)
)
_OBSTACLES = {
    "it has an unfinished run": _has(Run, col(Run.ended_at).is_(None)),
    "it has a job under way": _has(Call, Call.state == CallState.UNDER_WAY),
    "it has undelivered posts": _has(OutboxItem, _IS_FOR_PEOPLE, col(OutboxItem.lane).is_not(None)),
    "it has unread input": _has(InboxItem, InboxItem.state == InboxState.UNREAD),
}
_IS_BUSY = or_(*_OBSTACLES.values())


class Busy(Exception):
    """The thread is in use, and was left alone. The message says how."""


@dataclass(frozen=True)
class Erased:
    counts: Counter[str]
    blobs: Sequence[str]
    """Nothing names these any more. `drop_chunks` deletes them."""


# Finding


def is_purged(call: Call) -> bool:
    return call.line == _PURGED


def thread_at(tx: Transaction, channel: str, ts: str) -> list[str]:
    return _with_undos(tx, threads_at(tx, channel, ts))


def thread_named(tx: Transaction, thread_or_run: str) -> list[str]:
    is_named = (col(Thread.id) == thread_or_run) | _has(Run, Run.id == thread_or_run)
    return _with_undos(tx, tx.exec(select(Thread.id).where(is_named)))


def _with_undos(tx: Transaction, threads: Sequence[str]) -> list[str]:
    """What was undone in a thread of its own is part of the same conversation."""
    own = select(Undo.own_thread_id).where(col(Undo.thread_id).in_(threads), ~undos.IS_LIVE)
    return [*threads, *filter(None, tx.exec(own))]


def threads_of(tx: Transaction, person: str) -> list[str]:
    written = tx.exec(select(InboxItem.thread_id).where(InboxItem.user == person).distinct())
    started = tx.exec(select(Run.thread_id).where(Run.starter == person).distinct())
    return sorted({*written, *started})


def lasting_of(tx: Transaction, person: str) -> Counter[str]:
    """What is theirs but belongs to no conversation."""
    facts = tx.exec(select(Fact.endorsed_by).where(Fact.text != ""))
    schedules = tx.exec(select(Schedule.creators))
    entries = select(func.count()).where(Event.actor == person)
    return Counter(
        {
            "facts that they endorsed": sum(person in people for people in facts),
            "schedules that they made": sum(person in people for people in schedules),
            "other audit entries of theirs": tx.exec(entries).one(),
        }
    )


def stale_threads(
    tx: Transaction, after: str, before: datetime, *, files_only: bool
) -> tuple[Sequence[str], str | None]:
    """Those among the next few that hold something old, and where to go on from, if anywhere."""
    ids = tx.exec(select(Thread.id).where(Thread.id > after).order_by(Thread.id).limit(_PAGE)).all()
    holds = _has(Chunk) if files_only else _has(Chunk) | _HAS_WORDS
    stale = select(Thread.id).where(col(Thread.id).in_(ids), _is_quiet(before), holds, ~_IS_BUSY)
    return tx.exec(stale).all(), ids[-1] if len(ids) == _PAGE else None


def _is_quiet(since: datetime) -> ColumnElement[bool]:
    return ~or_(
        col(Thread.active_at) >= since,
        _has(InboxItem, InboxItem.sent_at >= since),
        _has(OutboxItem, _IS_FOR_PEOPLE, OutboxItem.not_before >= since),
    )


def _holds(thread: ThreadState, condition: ColumnElement[bool]) -> bool:
    return bool(thread.tx.exec(select(Thread.id).where(Thread.id == thread.id, condition)).first())


# Erasing


def expire_thread(tx: Transaction, thread_id: str, before: datetime, *, files_only: bool) -> Erased:
    """It looks again under the thread's lock: someone may have written, or a replica been first."""
    thread = ThreadState(tx, thread_id)
    if not _holds(thread, _is_quiet(before) & ~_IS_BUSY):
        return Erased(Counter(), ())
    erased = _erase_files(thread)
    if not files_only and _holds(thread, _HAS_WORDS):
        erased.counts.update(_erase_words(thread))
    if erased.counts.total():
        thread.log_event(EventKind.PURGED, by="retention", removed=+erased.counts)
    return erased


def purge_thread(tx: Transaction, thread_id: str) -> Erased:
    """Its words, its files and its audit entries, but for those that tell of a purge."""
    thread = ThreadState(tx, thread_id)
    for obstacle, condition in _OBSTACLES.items():
        if _holds(thread, condition):
            raise Busy(obstacle)
    erased = _erase_files(thread)
    erased.counts.update(_erase_words(thread))
    while audit.seal_batch(tx) == audit.BATCH:  # Only a sealed entry is counted as purged.
        pass
    its = (col(Event.thread_id) == thread_id, col(Event.kind) != EventKind.PURGED)
    erased.counts["audit entries"] = tx.exec(select(func.count()).where(*its)).one()
    # Before the others go, or SQLite could give it one of their ids.
    thread.log_event(EventKind.PURGED, by="command", removed=+erased.counts)
    tx.flush()
    _erase_entries(tx, *its)
    return erased


def expire_entries(tx: Transaction, after: int, before: datetime) -> tuple[int, int | None]:
    """Returns how many of the next few went, and where to go on from, if anywhere."""
    page = select(Event.id, Event.at).where(col(Event.id) > after).order_by(col(Event.id))
    old = [key for key, at in tx.exec(page.limit(_PAGE)) if at < before]
    if not old:
        return 0, None
    newest = tx.exec(select(func.max(Event.id))).one()  # SQLite would use its id again.
    in_use = exists().where(col(Thread.id) == Event.thread_id, _IS_BUSY)
    due = select(Event.id).where(col(Event.id).in_(old), Event.id != newest, ~in_use)
    return _erase_entries(tx, col(Event.id).in_(tx.exec(due).all())), old[-1]


def drop_chunks(tx: Transaction, blob: str) -> bool:
    """Delete some of a blob. False once it is all gone."""
    some = select(Chunk.number).where(Chunk.blob == blob).limit(_CHUNKS_AT_ONCE)
    chunks = delete(Chunk).where(col(Chunk.blob) == blob, col(Chunk.number).in_(some))
    return _change(tx, chunks) > 0


def _erase_entries(tx: Transaction, *conditions: ColumnElement[bool]) -> int:
    tx.lock("audit")
    sealed = (col(Event.sealed), *conditions)
    seals = update(Seal).where(col(Seal.event_id).in_(select(Event.id).where(*sealed)))
    _change(tx, seals.values(salt=None))
    return _change(tx, delete(Event).where(*sealed))


def _erase_files(thread: ThreadState) -> Erased:
    tx, row = thread.tx, thread.row
    blobs = tx.exec(select(Chunk.blob).where(Chunk.thread_id == thread.id).distinct()).all()
    _change(tx, delete(StoredResult).where(col(StoredResult.thread_id) == thread.id))
    if fresh := [blob for blob in blobs if blob not in row.dropped_media]:
        # The model's thinking is bound to the images that it saw.
        row.dropped_media, row.epoch = [*row.dropped_media, *fresh], row.epoch + 1
    return Erased(Counter(files=len(fresh)), blobs)


def _erase_words(thread: ThreadState) -> Counter[str]:
    tx, row = thread.tx, thread.row

    def empty(table: Any, *conditions: Any, **values: Any) -> int:
        rows = update(table).where(table.thread_id == thread.id, *conditions)
        return _change(tx, rows.values(**values))

    row.summary = {"until": 0, "notes": "", "opening": _OPENING}
    row.compaction, row.knowledge, row.prompt_tokens = None, None, 0
    calls = select(Call.id).where(Call.thread_id == thread.id)
    revisions = update(Revision).where(col(Revision.call_id).in_(calls))
    _change(tx, revisions.values(arguments={}, confirmation=""))
    # An effect that has yet to end keeps its record, until its own thread is erased in turn.
    is_its = (col(Undo.thread_id) == thread.id) | (col(Undo.own_thread_id) == thread.id)
    _change(tx, delete(Undo).where(is_its, ~undos.IS_LIVE, col(Undo.state) != UndoState.BEGUN))
    bulks = select(Bulk.call_id).where(Bulk.thread_id == thread.id)
    _change(tx, delete(BulkRow).where(col(BulkRow.call_id).in_(bulks)))
    empty(Bulk, survey=None, warnings="")
    empty(Wait, basis="", job_state=None)
    empty(Wait, Wait.state == WaitState.OPEN, state=WaitState.WITHDRAWN, closed_at=tx.now)
    empty(Run, request=_PURGED, answer=None, draft="", critique="", opinion=None)
    empty(Run, plan=[], steps_done=0, accepted=[], gaps=[], asks=[])
    transcript = delete(TranscriptMessage).where(col(TranscriptMessage.thread_id) == thread.id)
    return Counter(
        {
            "messages and clicks": empty(InboxItem, _IS_WORDED, **_EMPTY_INPUT),
            "transcript messages": _change(tx, transcript),
            "calls": empty(Call, Call.line != _PURGED, **_EMPTY_CALL),
            "notices": empty(OutboxItem, _IS_POSTED, **_EMPTY_NOTICE),
        }
    )


def _change(tx: Transaction, statement: Any) -> int:
    return tx.exec(statement).rowcount
