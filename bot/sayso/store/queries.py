"""The queries of every pass, built once. Each reads the rows of one thread, under its lock."""

from functools import cache
from typing import Any

from sqlalchemy import bindparam, or_
from sqlmodel import col, select

from sayso.store.statements import Query
from sayso.store.tables import (
    Call,
    Event,
    InboxItem,
    InboxState,
    OutboxItem,
    Response,
    Run,
    TranscriptMessage,
    Wait,
)
from sayso.transitions import CallState, WaitState


def _of_thread(table: Any, *conditions: Any) -> Any:
    return select(table).where(table.thread_id == bindparam("thread"), *conditions)


LIVE_RUN: Query[Run] = Query(_of_thread(Run, col(Run.ended_at).is_(None)))
PAST_REQUESTERS = Query(
    select(Run.requesters).where(
        Run.thread_id == bindparam("thread"), col(Run.ended_at).is_not(None)
    )
)
BATCH: Query[Call] = Query(_of_thread(Call, ~col(Call.reported)).order_by(Call.position))
LATEST_CALLS = Query(
    select(Call)
    .where(Call.run_id == bindparam("run"), col(Call.parent_id).is_(None))
    .order_by(col(Call.turn).desc(), col(Call.position).desc())
    .limit(bindparam("limit"))
)
STEPS = Query(select(Call).where(Call.parent_id == bindparam("skill")).order_by(col(Call.turn)))
WAITS_OF_CALL: Query[Wait] = Query(select(Wait).where(Wait.call_id == bindparam("call")))
OPEN_WAITS: Query[Wait] = Query(
    _of_thread(Wait, Wait.state == WaitState.OPEN).order_by(Wait.opened_at)
)
RESPONSES = Query(
    select(Response).where(Response.wait_id == bindparam("wait")).order_by(col(Response.at))
)
INPUT_WITH_KEY = Query(select(InboxItem.key).where(InboxItem.key == bindparam("key")))
TRANSCRIPT: Query[TranscriptMessage] = Query(
    _of_thread(TranscriptMessage, col(TranscriptMessage.id) > bindparam("after")).order_by(
        TranscriptMessage.id
    )
)
LAST_APPENDED_AT = Query(
    select(TranscriptMessage.at)
    .where(TranscriptMessage.thread_id == bindparam("thread"))
    .order_by(col(TranscriptMessage.id).desc())
    .limit(1)
)
EVENTS = Query(
    select(Event)
    .where(Event.run_id == bindparam("run"), Event.kind == bindparam("kind"))
    .order_by(col(Event.id))
)
COPIES: Query[OutboxItem] = Query(_of_thread(OutboxItem, OutboxItem.key == bindparam("key")))
UNSENT: Query[OutboxItem] = Query(
    _of_thread(OutboxItem, OutboxItem.lane == bindparam("lane")).order_by(OutboxItem.id)
)
KEYS = Query(
    select(OutboxItem.key).where(
        OutboxItem.thread_id == bindparam("thread"), col(OutboxItem.key).like(bindparam("pattern"))
    )
)


@cache
def inbox(states: tuple[InboxState, ...], limit: int | None) -> Query[InboxItem]:
    in_state = or_(*(col(InboxItem.state) == state for state in states))
    return Query(_of_thread(InboxItem, in_state).order_by(InboxItem.id).limit(limit))


@cache
def calls(states: frozenset[CallState]) -> Query[Call]:
    in_state = or_(*(col(Call.state) == state for state in sorted(states)))
    return Query(_of_thread(Call, in_state).order_by(Call.position))
