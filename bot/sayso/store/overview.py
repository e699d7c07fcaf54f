"""What one person has to decide, has asked for and has granted, as plain values."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any

from sqlalchemy import ColumnElement, Text, cast, exists, or_
from sqlmodel import col, func, select

from sayso.domain.ids import is_group
from sayso.domain.notices import ApprovalRequest
from sayso.domain.transitions import RunStatus, StopReason, UndoState, WaitKind, WaitState
from sayso.store import undos
from sayso.store.engine.database import Transaction
from sayso.store.tables import (
    EVERYWHERE,
    ChannelChange,
    Grant,
    InboxItem,
    InboxState,
    OutboxItem,
    Response,
    Run,
    Thread,
    Undo,
    Wait,
)

GRANTS_PER_PAGE = 10
_CARDS = 10
_RUNS = 8
_EFFECTS = 8
_IS_OPEN_CARD = (Wait.state == WaitState.OPEN, Wait.kind == WaitKind.APPROVAL)


@dataclass(frozen=True)
class OpenCard:
    notice: ApprovalRequest
    thread_ts: str | None
    is_in_their_dm: bool


@dataclass(frozen=True)
class RunLine:
    channel: str
    thread_ts: str | None
    request: str
    status: RunStatus
    stop_reason: StopReason | None
    started_at: datetime


@dataclass(frozen=True)
class GrantLine:
    id: str
    holder: str
    channel: str
    tool: str
    expires_at: datetime | None


@dataclass(frozen=True)
class Grants:
    """One page of them."""

    lines: list[GrantLine]
    page: int
    total: int


@dataclass(frozen=True)
class TimedEffect:
    call_id: str
    line: str
    starter: str
    channel: str
    due_at: datetime
    state: UndoState


@dataclass(frozen=True)
class KillSwitch:
    by: str
    at: datetime


@dataclass(frozen=True)
class Overview:
    cards: list[OpenCard]
    """The oldest of those that wait for them."""
    cards_total: int
    runs: list[RunLine]
    grants: Grants
    effects: list[TimedEffect]
    """Those that are overdue, and then those that end soonest."""
    effects_total: int
    pause: KillSwitch | None


@dataclass(frozen=True)
class Activity:
    working: int
    waiting: int
    open_cards: int
    pause: KillSwitch | None


def awaited_groups(tx: Transaction) -> set[str]:
    """Every group that some card, or an overdue undo, waits for."""
    lists = select(cast(Wait.awaiting, Text)).where(*_IS_OPEN_CARD, _names(Wait.awaiting, "S%"))
    overdue = select(cast(Undo.people, Text)).where(Undo.state == UndoState.OVERDUE)
    named = [*tx.exec(lists.distinct()), *tx.exec(overdue.distinct())]
    found = tx.readable(lambda each: {*filter(is_group, json.loads(each))}, named)
    return set().union(*found)


def overview(
    tx: Transaction, user: str, groups: Collection[str], *, all_grants: bool, grants_page: int
) -> Overview:
    theirs = select(Wait.id).where(
        *_IS_OPEN_CARD,
        or_(*(_names(Wait.awaiting, member) for member in (user, *groups))),
        ~_names(Wait.barred, user),
        ~exists().where(col(Response.wait_id) == Wait.id, col(Response.user) == user),
    )
    waits = tx.exec(theirs.order_by(col(Wait.opened_at)))
    cards = tx.readable(lambda wait: _card(tx, tx.get_one(Wait, wait), user), waits)
    effects = _effects(tx, () if all_grants else (user, *groups))
    return Overview(
        cards=[*islice(cards, _CARDS)],
        cards_total=len(waits),
        runs=_runs(tx, user),
        grants=_grants(tx, None if all_grants else user, grants_page),
        effects=[*tx.readable(lambda each: _effect(tx.get_one(Undo, each)), effects[:_EFFECTS])],
        effects_total=len(effects),
        pause=_pause(tx),
    )


def activity(tx: Transaction, channel: str) -> Activity:
    in_channel = Thread.channel == channel
    states = select(cast(Run.status, Text)).select_from(Run).join(Thread)
    live = tx.exec(states.where(in_channel, col(Run.ended_at).is_(None)))
    cards = select(func.count()).select_from(Wait).join(Thread).where(in_channel, *_IS_OPEN_CARD)
    working = live.count(RunStatus.WORKING)
    return Activity(working, len(live) - working, tx.exec(cards).one(), _pause(tx))


def has_unread_input(tx: Transaction, user: str) -> bool:
    unread = (InboxItem.user == user, InboxItem.state == InboxState.UNREAD)
    unheard = col(InboxItem.heard_at).is_(None)  # For the index.
    return tx.exec(select(InboxItem.id).where(*unread, unheard).limit(1)).first() is not None


def _names(members: Any, pattern: str) -> ColumnElement[bool]:
    """Whether a JSON list has such an id, asked so that both databases can tell."""
    return cast(members, Text).like(f'%"{pattern}"%')


def _card(tx: Transaction, wait: Wait, user: str) -> OpenCard:
    its = (OutboxItem.thread_id == wait.thread_id, OutboxItem.key == wait.id)
    copies = tx.exec(select(OutboxItem).where(*its)).all()
    # A copy that could not be posted is no longer kept up to date.
    latest = max(copies, key=lambda copy: copy.error is None)
    return OpenCard(
        ApprovalRequest.model_validate(latest.notice),
        tx.get_one(Run, wait.run_id).thread_ts,
        is_in_their_dm=any(copy.channel == user for copy in copies),
    )


def _runs(tx: Transaction, user: str) -> list[RunLine]:
    """Unfinished ones first, and then the latest."""
    order = (col(Run.ended_at).is_not(None), col(Run.started_at).desc())
    runs = select(Run.id, Thread.channel).join(Thread).where(Run.starter == user).order_by(*order)
    runs = runs.where(col(Thread.undoes).is_(None))
    channels = dict(tx.exec(runs.limit(_RUNS)))

    def line(run_id: str) -> RunLine:
        run, channel = tx.get_one(Run, run_id), channels[run_id]
        return RunLine(
            channel, run.thread_ts, run.request, run.status, run.stop_reason, run.started_at
        )

    return [*tx.readable(line, channels)]


def _effects(tx: Transaction, members: Collection[str]) -> list[str]:
    """All, or those that concern one of these."""
    live = select(Undo.call_id).where(undos.IS_LIVE)
    live = live.where(or_(*(_names(Undo.people, each) for each in members))) if members else live
    return tx.exec(live.order_by(col(Undo.state) != UndoState.OVERDUE, col(Undo.due_at)))


def _effect(undo: Undo) -> TimedEffect:
    assert undo.due_at is not None
    return TimedEffect(undo.call_id, undo.line, undo.starter, undo.channel, undo.due_at, undo.state)


def _grants(tx: Transaction, holder: str | None, page: int) -> Grants:
    unexpired = col(Grant.expires_at).is_(None) | (col(Grant.expires_at) > tx.now)
    grants = select(Grant.id).where(col(Grant.revoked_at).is_(None), unexpired)
    if holder:
        grants = grants.where(Grant.holder == holder)
    total = tx.exec(select(func.count()).select_from(grants.subquery())).one()
    page = max(0, min(page, (total - 1) // GRANTS_PER_PAGE))
    newest_first = grants.order_by(col(Grant.given_at).desc(), col(Grant.id))
    ids = tx.exec(newest_first.offset(page * GRANTS_PER_PAGE).limit(GRANTS_PER_PAGE))
    rows = tx.readable(lambda each: tx.get_one(Grant, each), ids)
    lines = [GrantLine(row.id, row.holder, row.channel, row.tool, row.expires_at) for row in rows]
    return Grants(lines, page, total)


def _pause(tx: Transaction) -> KillSwitch | None:
    switch = tx.get(ChannelChange, EVERYWHERE)
    return KillSwitch(switch.changed_by, switch.changed_at) if switch and switch.paused else None
