"""Changes to schedules. Each takes the lock of the schedule's own thread, and goes on record."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from sqlalchemy import Text, cast
from sqlmodel import col, select

from sayso.domain.events import EventKind
from sayso.settings import Settings
from sayso.settings.errors import key_path
from sayso.settings.schema import DeclaredSchedule
from sayso.store.engine.database import Transaction
from sayso.store.paging import Page, window
from sayso.store.tables import ChannelMove, LaneKind, Origin, Run, Schedule
from sayso.store.tables.rows import assign, values_of
from sayso.store.thread import ThreadState, open_thread
from sayso_tools.support.timing import Timing

_IS_LIVE = col(Schedule.ended_at).is_(None)


@dataclass(frozen=True)
class ScheduleLine:
    id: str
    name: str
    channel: str
    prompt: str
    timing: str
    creators: list[str]
    is_declared: bool
    next_at: datetime | None
    paused: str | None


def line_of(schedule: Schedule) -> ScheduleLine:
    shown = values_of(schedule, *(each.name for each in fields(ScheduleLine)))
    shown["timing"] = schedule.timing.in_words()
    return ScheduleLine(**shown)


def live(tx: Transaction, channel: str | None = None) -> list[ScheduleLine]:
    schedules = (
        select(Schedule.id).where(_IS_LIVE).order_by(col(Schedule.created_at), col(Schedule.id))
    )
    if channel:
        schedules = schedules.where(Schedule.channel == channel)
    return _lines(tx, tx.exec(schedules))


def _lines(tx: Transaction, ids: Iterable[str]) -> list[ScheduleLine]:
    return [*tx.readable(lambda each: line_of(tx.get_one(Schedule, each)), ids)]


def page(
    tx: Transaction, number: int, *, channel: str | None = None, creator: str | None = None
) -> Page[ScheduleLine]:
    """The latest first."""
    query = select(Schedule.id).where(_IS_LIVE)
    if channel:
        query = query.where(Schedule.channel == channel)
    if creator is not None:
        query = query.where(cast(Schedule.creators, Text).like(f'%"{creator}"%'))
    ids = tx.exec(query.order_by(col(Schedule.created_at).desc(), col(Schedule.id)))
    number, shown = window(number, len(ids))
    return Page(_lines(tx, ids[shown]), number, len(ids))


def find(tx: Transaction, name: str, channel: str | None) -> ScheduleLine | None:
    """By its id or, within a channel, by its short name."""
    if channel:
        return next((line for line in live(tx, channel) if name in (line.id, line.name)), None)
    schedule = tx.get(Schedule, name)
    return line_of(schedule) if schedule and not schedule.ended_at else None


def last_firing(tx: Transaction, schedule: Schedule) -> Run | None:
    """The run that it last started, unless that has been counted or is yet to start."""
    its = (Run.thread_id == schedule.last_thread_id, Run.origin == Origin.SCHEDULE)
    return tx.exec(select(Run).where(*its).order_by(col(Run.started_at).desc())).first()


def made_by(tx: Transaction, key: str) -> Schedule | None:
    return tx.exec(select(Schedule).where(Schedule.key == key)).first()


def create(
    tx: Transaction,
    key: str,
    channel: str,
    prompt: str,
    timing: Timing,
    creators: Sequence[str],
    *,
    is_declared: bool = False,
) -> Schedule:
    thread = open_thread(tx, channel)
    schedule = Schedule(
        id=thread.id,
        key=key,
        is_declared=is_declared,
        channel=channel,
        prompt=prompt,
        creators=[*creators],
        next_at=None,
        created_at=tx.now,
        **vars(timing),
    )
    _arm(thread, thread.add(schedule))
    about: dict[str, Any] = {"prompt": prompt, "timing": timing.in_words(), "creators": [*creators]}
    thread.log_event(EventKind.SCHEDULE_CREATED, actor=next(iter(creators), None), **about)
    return schedule


def pause(tx: Transaction, schedule_id: str, why: str, by: str | None = None) -> bool:
    """Here and below, False if it was so already, or has ended."""
    thread, schedule = _locked(tx, schedule_id)
    if schedule.paused or schedule.ended_at:
        return False
    schedule.paused = why
    thread.revoke(LaneKind.SCHEDULE)
    thread.log_event(EventKind.SCHEDULE_PAUSED, actor=by, why=why)
    return True


def resume(tx: Transaction, schedule_id: str, by: str) -> bool:
    thread, schedule = _locked(tx, schedule_id)
    if not schedule.paused or schedule.ended_at:
        return False
    schedule.paused, schedule.failures = None, 0
    _arm(thread, schedule)
    thread.log_event(EventKind.SCHEDULE_RESUMED, actor=by)
    return True


def end(tx: Transaction, schedule_id: str, by: str | None) -> bool:
    thread, schedule = _locked(tx, schedule_id)
    if schedule.ended_at:
        return False
    schedule.ended_at, schedule.next_at = tx.now, None
    thread.revoke(LaneKind.SCHEDULE)
    thread.log_event(EventKind.SCHEDULE_DELETED, actor=by)
    return True


def declare(tx: Transaction, settings: Settings) -> None:
    """Make the record agree with the config. One that has not changed keeps its place in time."""
    tx.lock("schedules")
    stored = select(Schedule.id, Schedule.key, Schedule.channel).where(
        col(Schedule.is_declared), _IS_LIVE
    )
    missing = {
        key_path("channels", entry, name): (entry, wanted)
        for entry, table in settings.channels.items()
        for name, wanted in table.schedules.items()
    }
    kept: dict[str, DeclaredSchedule | None] = {}
    for schedule_id, key, channel in tx.exec(stored.order_by(col(Schedule.id))):
        if key not in missing and (entry := settings.entry_of(channel)):  # Its id has changed.
            key = f"{key_path('channels', entry)}.{key.split('.', 2)[-1]}"
        kept[schedule_id] = missing.pop(key)[1] if key in missing else None
    list(tx.readable(lambda each: _update(tx, each, kept[each]), kept))
    for key, (entry, wanted) in missing.items():
        channel = move.new_id if (move := tx.get(ChannelMove, entry)) else entry
        timing = Timing(wanted.timezone, wanted.cron)
        create(tx, key, channel, wanted.prompt, timing, wanted.on_behalf_of, is_declared=True)


def _update(tx: Transaction, schedule_id: str, wanted: DeclaredSchedule | None) -> None:
    thread, schedule = _locked(tx, schedule_id)
    if wanted is None:
        end(tx, schedule.id, None)
        schedule.key = schedule.id  # Its name is free again.
        return
    schedule.prompt, schedule.creators = wanted.prompt, [*wanted.on_behalf_of]
    if schedule.timing != (timing := Timing(wanted.timezone, wanted.cron)):
        assign(schedule, **vars(timing))
        _arm(thread, schedule)


def _locked(tx: Transaction, schedule_id: str) -> tuple[ThreadState, Schedule]:
    thread = ThreadState(tx, schedule_id)
    return thread, tx.get_one(Schedule, schedule_id, fresh=True)


def _arm(thread: ThreadState, schedule: Schedule) -> None:
    # A single time that has passed is still due, and is then run or reported as missed.
    schedule.next_at = next(schedule.timing.after(thread.now), schedule.at)
    thread.revoke(LaneKind.SCHEDULE)
    if not schedule.paused:
        thread.wake(LaneKind.SCHEDULE, schedule.next_at)
