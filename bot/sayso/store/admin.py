"""What admins change from Slack. A change, its record and its announcement commit together."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlmodel import col, select

from sayso.domain.events import EventKind
from sayso.domain.notices import Announcement
from sayso.domain.transitions import WaitKind, WaitState
from sayso.settings import Changes
from sayso.store.engine.database import Transaction
from sayso.store.tables import (
    EVERYWHERE,
    Call,
    ChannelChange,
    Event,
    Grant,
    LaneKind,
    Run,
    Thread,
    Wait,
)
from sayso.store.thread import ThreadState, open_thread


@dataclass(frozen=True)
class ChannelOverrides:
    """One channel's changes, as of one version."""

    changes: Changes = field(default_factory=Changes)
    version: int = 0
    changed_by: str | None = None
    changed_at: datetime | None = None


@dataclass(frozen=True)
class SettingsEdit:
    channel: str
    apply: Callable[[Changes], Changes]
    announcement: Announcement
    version: int | None
    """The version that the admin was looking at, if they were looking at any."""
    tool: str | None = None


@dataclass(frozen=True)
class Overrides:
    """All that admins have changed from Slack."""

    changes: Mapping[str, Changes] = field(default_factory=dict)
    """By channel id."""
    paused: tuple[str, ...] = ()
    """Channel ids, or EVERYWHERE."""


class Conflict(Exception):
    """The channel's settings changed after the admin last saw them."""

    def __init__(self, current: ChannelOverrides) -> None:
        self.current = current


def read(tx: Transaction, channel: str) -> ChannelOverrides:
    if (row := tx.get(ChannelChange, channel)) is None:
        return ChannelOverrides()
    return ChannelOverrides(
        Changes.model_validate(row.changes), row.version, row.changed_by, row.changed_at
    )


def read_all(tx: Transaction) -> Overrides:
    rows = tx.exec(select(ChannelChange).order_by(ChannelChange.channel)).all()
    changes = {row.channel: Changes.model_validate(row.changes) for row in rows}
    return Overrides(
        {channel: each for channel, each in changes.items() if each != Changes()},
        tuple(row.channel for row in rows if row.paused),
    )


def change(tx: Transaction, edit: SettingsEdit) -> bool:
    """False if it was so already."""
    tx.lock(f"changes:{edit.channel}")  # There may be no row to lock yet.
    current = read(tx, edit.channel)
    if edit.version not in (None, current.version):
        raise Conflict(current)
    changes = edit.apply(current.changes)
    if changes == current.changes:
        return False
    actor = edit.announcement.by
    _next_version(tx, edit.channel, actor).changes = changes.model_dump(mode="json")
    before, after = _difference(current.changes, changes, edit.tool)
    log_event(
        tx, EventKind.SETTING_CHANGED, edit.channel, actor, edit.tool, before=before, after=after
    )
    _announce(tx, edit.channel, edit.announcement)
    wake_runs(tx, edit.channel)
    return True


def set_paused(tx: Transaction, paused: bool, channel: str, announcement: Announcement) -> bool:
    """False if it was so already. `channel` is where the admin threw the switch."""
    tx.lock(f"changes:{EVERYWHERE}")
    switch = tx.get(ChannelChange, EVERYWHERE)
    if paused == (switch is not None and switch.paused):
        return False
    _next_version(tx, EVERYWHERE, announcement.by).paused = paused
    log_event(tx, EventKind.PAUSED if paused else EventKind.RESUMED, channel, announcement.by)
    _announce(tx, channel, announcement)
    if not paused:
        wake_runs(tx, None)
    return True


def find_grant(tx: Transaction, grant_id: str) -> Grant | None:
    return tx.get(Grant, grant_id)


def revoke(tx: Transaction, grant_id: str, actor: str, announcement: Announcement | None) -> None:
    grant = tx.get_one(Grant, grant_id, lock=True)
    if grant.revoked_at is None:
        grant.revoked_at = tx.now
        about = {"grant": grant.id, "holder": grant.holder}
        log_event(tx, EventKind.GRANT_REVOKED, grant.channel, actor, grant.tool, **about)
        if announcement:
            _announce(tx, grant.channel, announcement)
        wake_runs(tx, grant.channel)


def log_event(
    tx: Transaction,
    /,
    kind: EventKind,
    channel: str | None,
    actor: str | None,
    tool: str | None = None,
    **data: Any,
) -> None:
    tx.add(Event(kind=kind, channel=channel, actor=actor, tool=tool, data=data, at=tx.now))


def _next_version(tx: Transaction, channel: str, actor: str) -> ChannelChange:
    row = tx.get(ChannelChange, channel)
    row = row or tx.add(ChannelChange(channel=channel, changed_by=actor, changed_at=tx.now))
    row.version, row.changed_by, row.changed_at = row.version + 1, actor, tx.now
    return row


def _difference(old: Changes, new: Changes, tool: str | None) -> list[dict[str, Any]]:
    """What differs, before and after. None stands for whatever the config says."""
    if tool:
        return [{"mode": each.tools.get(tool)} for each in (old, new)]
    keys = {key for key in Changes.model_fields if getattr(old, key) != getattr(new, key)}
    return [each.model_dump(mode="json", include=keys) for each in (old, new)]


def _announce(tx: Transaction, channel: str, announcement: Announcement) -> None:
    # The outbox belongs to threads, so a post at the top level gets one that has no root.
    open_thread(tx, channel).outbox.send(announcement, None)


def wake_runs(tx: Transaction, channel: str | None) -> None:
    """A woken loop looks at the terms of its open cards again."""
    threads = select(Thread.id).join(Run).where(col(Run.ended_at).is_(None))
    if channel:
        threads = threads.where(Thread.channel == channel)
    ids = tx.exec(threads.order_by(col(Thread.id)))  # One order, no deadlock.
    list(tx.readable(lambda each: ThreadState(tx, each).wake(LaneKind.LOOP), ids))


def wake_cards_for(thread: ThreadState, grant: Grant) -> None:
    """The channel's other threads that have a card which this grant may cover."""
    cards = select(Wait.thread_id).join(Call).join(Thread, col(Thread.id) == Wait.thread_id)
    cards = cards.where(Wait.state == WaitState.OPEN, Wait.kind == WaitKind.APPROVAL)
    cards = cards.where(Call.tool == grant.tool, Thread.channel == grant.channel)
    theirs = cards.join(Run, col(Run.id) == Wait.run_id).where(Run.starter == grant.holder)
    ids = sorted(set(thread.tx.exec(theirs)) - {thread.id})
    list(thread.tx.readable(lambda each: ThreadState(thread.tx, each).wake(LaneKind.LOOP), ids))
