"""What one person has to decide, has asked for and has granted, as plain values."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlmodel import col, func, select

from sayso.notices import ApprovalRequest
from sayso.store.database import Transaction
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
    Wait,
)
from sayso.transitions import RunStatus, StopReason, WaitKind, WaitState

GRANTS_PER_PAGE = 10
_CARDS = 10
_RUNS = 8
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
class Pause:
    by: str
    at: datetime


@dataclass(frozen=True)
class Overview:
    cards: list[OpenCard]
    """The oldest of those that wait for them."""
    cards_total: int
    runs: list[RunLine]
    grants: Grants
    pause: Pause | None


@dataclass(frozen=True)
class Activity:
    working: int
    waiting: int
    open_cards: int
    pause: Pause | None


def awaited(tx: Transaction) -> set[str]:
    """Every person and group that some card waits for."""
    return {member for wait in _open_cards(tx) for member in wait.awaiting}


def overview(
    tx: Transaction, user: str, groups: Collection[str], *, all_grants: bool, grants_page: int
) -> Overview:
    signed = select(Response.wait_id).join(Wait).where(Response.user == user, *_IS_OPEN_CARD)
    done, names = set(tx.exec(signed)), {user, *groups}
    waits = [
        wait
        for wait in _open_cards(tx)
        if names.intersection(wait.awaiting) and user not in wait.barred and wait.id not in done
    ]
    return Overview(
        cards=[_card(tx, wait, user) for wait in waits[:_CARDS]],
        cards_total=len(waits),
        runs=_runs(tx, user),
        grants=_grants(tx, None if all_grants else user, grants_page),
        pause=_pause(tx),
    )


def activity(tx: Transaction, channel: str) -> Activity:
    here = Thread.channel == channel
    live = tx.exec(select(Run.status).join(Thread).where(here, col(Run.ended_at).is_(None))).all()
    cards = select(func.count()).select_from(Wait).join(Thread).where(here, *_IS_OPEN_CARD)
    working = live.count(RunStatus.WORKING)
    return Activity(working, len(live) - working, tx.exec(cards).one(), _pause(tx))


def has_unread_input(tx: Transaction, user: str) -> bool:
    unread = (InboxItem.user == user, InboxItem.state == InboxState.UNREAD)
    return tx.exec(select(InboxItem.id).where(*unread).limit(1)).first() is not None


def _open_cards(tx: Transaction) -> Sequence[Wait]:
    return tx.exec(select(Wait).where(*_IS_OPEN_CARD).order_by(col(Wait.opened_at))).all()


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
    runs = select(Run, Thread.channel).join(Thread).where(Run.starter == user).order_by(*order)
    return [
        RunLine(channel, run.thread_ts, run.request, run.status, run.stop_reason, run.started_at)
        for run, channel in tx.exec(runs.limit(_RUNS))
    ]


def _grants(tx: Transaction, holder: str | None, page: int) -> Grants:
    unexpired = col(Grant.expires_at).is_(None) | (col(Grant.expires_at) > tx.now)
    grants = select(Grant).where(col(Grant.revoked_at).is_(None), unexpired)
    if holder:
        grants = grants.where(Grant.holder == holder)
    total = tx.exec(select(func.count()).select_from(grants.subquery())).one()
    page = max(0, min(page, (total - 1) // GRANTS_PER_PAGE))
    newest_first = grants.order_by(col(Grant.given_at).desc(), col(Grant.id))
    rows = tx.exec(newest_first.offset(page * GRANTS_PER_PAGE).limit(GRANTS_PER_PAGE))
    lines = [GrantLine(row.id, row.holder, row.channel, row.tool, row.expires_at) for row in rows]
    return Grants(lines, page, total)


def _pause(tx: Transaction) -> Pause | None:
    switch = tx.get(ChannelChange, EVERYWHERE)
    return Pause(switch.changed_by, switch.changed_at) if switch and switch.paused else None
