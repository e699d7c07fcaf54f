"""Past calls, with what it takes to judge them again. Nothing here writes, or locks a thread."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

from sqlalchemy import func, or_
from sqlmodel import col, select

from sayso.authority.totals import Charge
from sayso.domain.events import EventKind
from sayso.domain.transitions import CallState, WaitKind
from sayso.store.engine.database import Transaction
from sayso.store.tables import (
    Attempt,
    Call,
    Event,
    Grant,
    LedgerEntry,
    Revision,
    Run,
    Thread,
    Wait,
)

_SCANNED = 5_000
_RUNS_READ = 200
_IS_ACTION = col(Call.risk).is_not(None)
_LAST_ATTEMPT = (col(Attempt.call_id) == Call.id) & (col(Attempt.number) == Call.attempts)
_AT = func.coalesce(Attempt.started_at, Call.judged_at, Call.proposed_at, Run.started_at)
_ENDINGS = (EventKind.CALL_SETTLED, EventKind.LATE_RESULT, EventKind.OUTCOME_CHECKED)


class Moment(NamedTuple):
    """They sort in the order of events: a transaction judges all its calls before it starts one."""

    at: datetime
    is_start: bool
    position: int
    call_id: str


@dataclass(frozen=True)
class JudgedCall:
    call: Call
    revision: Revision
    run: Run
    channel: str
    at: datetime
    card: Wait | None
    """Its latest."""
    earlier_requesters: frozenset[str]
    charged: Sequence[Charge]
    """What the ledger has for it."""


def _calls(*columns: Any) -> Any:
    query = select(*columns).select_from(Call).join(Run, col(Run.id) == Call.run_id)
    return query.outerjoin(Attempt, _LAST_ATTEMPT).where(_IS_ACTION)


def moments(tx: Transaction, after: str, since: datetime) -> tuple[list[Moment], str | None]:
    """Those among the next few calls that are late enough, and where to go on from, if anywhere."""
    ids = select(Call.id).where(Call.id > after).order_by(Call.id)
    last = tx.exec(ids.offset(_SCANNED).limit(1)).first()
    found = _calls(_AT, col(Call.attempts) > 0, Call.position, Call.id)
    found = found.where(Call.id > after, since <= _AT, *([Call.id <= last] if last else []))
    return [Moment(*row) for row in tx.exec(found)], last


def with_ids(tx: Transaction, ids: Sequence[str]) -> list[JudgedCall]:
    """In that order."""
    is_latest = (col(Revision.call_id) == Call.id) & (col(Revision.number) == Call.revision)
    found = _calls(Call, Revision, Run, Thread.channel, _AT).where(col(Call.id).in_(ids))
    rows = tx.exec(found.join(Revision, is_latest).join(Thread, col(Thread.id) == Call.thread_id))
    waits = select(Wait).where(col(Wait.call_id).in_(ids), Wait.kind == WaitKind.APPROVAL)
    cards = {card.call_id: card for card in tx.exec(waits.order_by(col(Wait.opened_at)))}
    runs, charged = defaultdict(list), defaultdict(list)
    in_threads = col(Run.thread_id).in_({row[0].thread_id for row in rows})
    for thread_id, *run in tx.exec(
        select(Run.thread_id, Run.started_at, Run.requesters).where(in_threads)
    ):
        runs[thread_id].append(run)
    entries = select(LedgerEntry.call_id, LedgerEntry.key, LedgerEntry.amount)
    for call_id, key, amount in tx.exec(entries.where(col(LedgerEntry.call_id).in_(ids))):
        charged[call_id].append(Charge(key, Decimal(amount)))
    by_id = {}
    for call, revision, run, channel, at in rows:
        earlier = (who for began, who in runs[call.thread_id] if began < run.started_at)
        by_id[call.id] = JudgedCall(
            call=call,
            revision=revision,
            run=run,
            channel=channel,
            at=at,
            card=cards.get(call.id),
            earlier_requesters=frozenset().union(*earlier),
            charged=charged[call.id],
        )
    return [by_id[each] for each in ids if each in by_id]


def named(tx: Transaction, start: str, channel: str | None, limit: int) -> list[JudgedCall]:
    """Those whose id starts so, in one channel or in any."""
    ids = select(Call.id).where(_IS_ACTION, col(Call.id).between(start, start.ljust(16, "f")))
    if channel is not None:
        ids = ids.join(Thread, col(Thread.id) == Call.thread_id).where(Thread.channel == channel)
    return with_ids(tx, tx.exec(ids.limit(limit)))


def latest(tx: Transaction, channel: str, limit: int) -> list[JudgedCall]:
    """Among those of the channel's latest runs. The newest first."""
    runs = select(Run.id).join(Thread).where(Thread.channel == channel)
    runs = runs.order_by(col(Run.started_at).desc()).limit(_RUNS_READ)
    ids = _calls(Call.id).where(col(Call.run_id).in_(runs))
    return with_ids(tx, tx.exec(ids.order_by(_AT.desc(), col(Call.position).desc()).limit(limit)))


def editors(tx: Transaction, thread_id: str) -> set[str | None]:
    edits = select(Event.actor).filter_by(thread_id=thread_id, kind=EventKind.EDITED)
    return {*tx.exec(edits)}


def follows(tx: Transaction, call: Call, states: Collection[CallState]) -> bool:
    """Whether another call of its tool in its thread, and no later one, ended in such a state."""
    others = select(Call.id).filter_by(thread_id=call.thread_id, tool=call.tool)
    others = others.where(Call.id != call.id, col(Call.state).in_(states))
    at = col(Call.proposed_at)
    return bool(
        tx.exec(others.where(or_(at.is_(None), at <= (call.proposed_at or tx.now))).limit(1))
    )


def had_grant(tx: Transaction, past: JudgedCall) -> bool:
    """Whether its requester had given one before it was proposed, which still stood."""
    call = past.call
    grants = select(Grant.id).filter_by(
        holder=call.requesters[0],
        channel=past.channel,
        tool=call.tool,
        fingerprint=past.revision.fingerprint,
    )
    stood = (
        col(Grant.given_at) < (call.proposed_at or past.run.started_at),
        or_(col(Grant.revoked_at).is_(None), col(Grant.revoked_at) > past.at),
        or_(col(Grant.thread_id) == call.thread_id, col(Grant.expires_at) > past.at),
    )
    return bool(tx.exec(grants.where(*stood).limit(1)))


def found_void_at(tx: Transaction, call: Call) -> datetime | None:
    """When a call that had started turned out to have had no effect, if the log still says."""
    its = select(func.max(Event.at)).where(Event.thread_id == call.thread_id)
    return tx.exec(its.where(Event.call_id == call.id, col(Event.kind).in_(_ENDINGS))).one()
