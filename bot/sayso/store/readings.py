"""What a thread had been shown by the time that one of its calls was proposed.

It is read from the inbox and the calls, which compaction leaves as they are.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, or_
from sqlmodel import col, select

from sayso.domain.transitions import RAN, CallState, WaitKind, WaitState
from sayso.store.engine.database import Transaction
from sayso.store.tables import Call, InboxItem, InboxState, Revision, Run, Schedule, Usage, Wait


def _or_undated(column: Any, is_in_time: ColumnElement[bool]) -> ColumnElement[bool]:
    return or_(col(column).is_(None), is_in_time)


def inputs(tx: Transaction, thread_id: str, until: datetime) -> Sequence[InboxItem]:
    in_time = _or_undated(InboxItem.stored_at, col(InboxItem.stored_at) <= until)
    read = select(InboxItem).filter_by(thread_id=thread_id)
    read = read.where(in_time, InboxItem.state != InboxState.UNREAD)
    return tx.exec(read.order_by(col(InboxItem.sent_at), col(InboxItem.id)))


def results(
    tx: Transaction, call: Call, until: datetime
) -> Sequence[tuple[str, str | None, str, bool]]:
    """Of each call that ran, and was proposed before this one: its tool, risk and result, and
    whether it was called back."""
    in_time = _or_undated(Call.proposed_at, col(Call.proposed_at) < until)
    ran = select(Call.tool, Call.risk, Call.result, col(Call.callback).is_not(None))
    ran = ran.filter_by(thread_id=call.thread_id)
    ran = ran.where(
        in_time, col(Call.state).in_(sorted(RAN | {CallState.UNDER_WAY})), Call.id != call.id
    )
    return tx.exec(ran.order_by(col(Call.proposed_at), col(Call.position)))


def revisions(tx: Transaction, call: Call, until: datetime) -> Sequence[Revision]:
    """In order, of this call and of each that was proposed before it, if it has several."""
    in_time = or_(col(Call.id) == call.id, col(Call.proposed_at) < until)
    revised = select(Revision).join(Call, col(Call.id) == Revision.call_id)
    revised = revised.where(Call.thread_id == call.thread_id, Call.revision > 1, in_time)
    return tx.exec(revised.order_by(col(Revision.call_id), col(Revision.number)))


def requesters(tx: Transaction, thread_id: str, until: datetime) -> set[str]:
    runs = select(Run.requesters).where(Run.thread_id == thread_id, Run.started_at <= until)
    return set().union(*tx.exec(runs))


def has_searched(tx: Transaction, thread_id: str, until: datetime) -> bool:
    searches = select(Usage.id).join(Run).where(Run.thread_id == thread_id, Usage.at <= until)
    return bool(tx.exec(searches.where(Usage.web_searches > 0).limit(1)))


def is_endorsed(tx: Transaction, schedule_id: str) -> bool:
    """Whether admins wrote its prompt, or someone approved the card that showed it."""
    schedule = tx.get_one(Schedule, schedule_id)
    cards = select(Wait.id).join(Call, col(Call.id) == Wait.call_id)
    cards = cards.where(Call.id == schedule.key, col(Call.granted_by).is_(None))
    cards = cards.where(Wait.kind == WaitKind.APPROVAL, Wait.state == WaitState.APPROVED)
    return schedule.is_declared or bool(tx.exec(cards))
