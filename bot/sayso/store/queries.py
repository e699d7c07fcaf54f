"""The queries of every pass, built once. Each reads the rows of one thread, under its lock."""

from functools import cache
from typing import Any

from sqlalchemy import bindparam, or_
from sqlmodel import col, func, select

from sayso.domain.transitions import CallState, WaitKind, WaitState
from sayso.store.engine.query import Query
from sayso.store.tables import (
    Call,
    Event,
    Grant,
    InboxItem,
    InboxState,
    OutboxItem,
    Prefix,
    Response,
    Run,
    TranscriptMessage,
    Wait,
)

LIVE_RUN = Query(select(Run).where(col(Run.ended_at).is_(None)), "thread_id")
LATEST_RUN = Query(select(Run).order_by(col(Run.started_at).desc()).limit(1), "thread_id")
PAST_REQUESTERS = Query(select(Run.requesters).where(col(Run.ended_at).is_not(None)), "thread_id")
BATCH = Query(select(Call).where(~col(Call.reported)).order_by(col(Call.position)), "thread_id")
LATEST_CALLS = Query(
    select(Call)
    .where(col(Call.parent_id).is_(None))
    .order_by(col(Call.turn).desc(), col(Call.position).desc())
    .limit(bindparam("limit")),
    "run_id",
)
STEPS = Query(select(Call).order_by(col(Call.turn)), "parent_id")
LATEST_ROWS = Query(
    select(Call).order_by(col(Call.turn).desc()).limit(bindparam("limit")), "parent_id"
)
WAITS_OF_CALL = Query(select(Wait), "call_id")
OPEN_WAITS = Query(
    select(Wait).where(Wait.state == WaitState.OPEN).order_by(col(Wait.opened_at)), "thread_id"
)
RESPONSES = Query(select(Response).order_by(col(Response.at)), "wait_id")
STEERERS: Query[Any] = Query(
    select(Wait.decided_by).where(
        col(Wait.decided_by).is_not(None),
        (col(Wait.state) == WaitState.DENIED) | (col(Wait.state) == WaitState.ANSWERED),
        Wait.kind != WaitKind.SIGN_IN,
    ),
    "thread_id",
)
GRANTS = Query(
    select(Grant.id).where(
        col(Grant.revoked_at).is_(None),
        (col(Grant.thread_id) == bindparam("thread")) | (col(Grant.expires_at) > bindparam("now")),
    ),
    *("holder", "channel", "tool", "fingerprint"),
)
INPUT_WITH_KEY = Query(select(InboxItem.key), "key")
TIMES_HEARD = Query(
    select(func.count(col(InboxItem.heard_at))).where(col(InboxItem.heard_at) > bindparam("since")),
    "user",
)
PREFIX_WITH_DIGEST = Query(select(Prefix.digest), "digest")
TRANSCRIPT = Query(
    select(TranscriptMessage)
    .where(col(TranscriptMessage.id) > bindparam("after"))
    .order_by(col(TranscriptMessage.id)),
    "thread_id",
)
APPENDED_SINCE = Query(
    select(TranscriptMessage)
    .where(col(TranscriptMessage.at) >= bindparam("since"))
    .order_by(col(TranscriptMessage.id)),
    "thread_id",
)
LAST_APPENDED_AT = Query(
    select(TranscriptMessage.at).order_by(col(TranscriptMessage.id).desc()).limit(1), "thread_id"
)
EVENTS = Query(select(Event).order_by(col(Event.id)), "run_id", "kind")
EVENTS_AFTER = Query(
    select(Event).where(col(Event.id) > bindparam("after")).order_by(col(Event.id)), "run_id"
)
PAST_EVENTS = Query(
    select(Event)
    .where(col(Event.run_id).in_(select(Run.id).where(Run.thread_id == bindparam("thread"))))
    .order_by(col(Event.id).desc())
    .limit(bindparam("limit")),
    "kind",
)
COPIES = Query(select(OutboxItem), "thread_id", "key")
UNSENT = Query(select(OutboxItem).order_by(col(OutboxItem.id)), "thread_id", "lane")
KEYS = Query(
    select(OutboxItem.key).where(col(OutboxItem.key).like(bindparam("pattern"))), "thread_id"
)


@cache
def inbox(states: tuple[InboxState, ...], limit: int | None) -> Query[InboxItem]:
    in_state = or_(*(col(InboxItem.state) == state for state in states))
    items = select(InboxItem).where(in_state).order_by(col(InboxItem.sent_at), col(InboxItem.id))
    return Query(items.limit(limit), "thread_id")


@cache
def calls(states: frozenset[CallState]) -> Query[Call]:
    in_state = or_(*(col(Call.state) == state for state in sorted(states)))
    return Query(select(Call).where(in_state).order_by(col(Call.position)), "thread_id")
