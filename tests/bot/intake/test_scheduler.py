"""When schedules fire, on a clock that the test controls."""

from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from sqlmodel import select

from sayso.intake.scheduler import tick
from sayso.store import schedules
from sayso.store.engine.clock import SteadyClock
from sayso.store.engine.database import Database
from sayso.store.lanes.capacity import Capacity
from sayso.store.lanes.claims import Leases
from sayso.store.lanes.leases import LeaseLost
from sayso.store.maintenance.migrate import migrate
from sayso.store.tables import Event, LaneKind, Schedule
from sayso_tools.support.timing import Timing, check_cron

NEW_YORK = ZoneInfo("America/New_York")
HOUR = timedelta(hours=1)


def local(*parts, fold=0):
    return datetime(*parts, tzinfo=NEW_YORK, fold=fold).astimezone(UTC)


class Clockwork:
    """One schedule in a real database."""

    def __init__(self, database, monkeypatch):
        self.database, self.now = database, None
        monkeypatch.setattr(SteadyClock, "now", lambda _: self.now)

    async def create(self, now, **timing):
        self.now = now
        await migrate(self.database)
        rule = Timing("America/New_York", **timing)
        made = await self.database.transact(schedules.create, "key", "C0OPS", "Go", rule, ["U0A"])
        self.id = made.id

    async def claim(self, owner="one"):
        leases = Leases(self.database, owner, timedelta(seconds=15))
        return (await self.database.transact(leases.claim, Capacity({LaneKind.SCHEDULE: 1})))[0]

    async def wake(self, now):
        """Returns what went on record. A run that is fired ends at once."""
        self.now, before = now, await self.events()
        for lease in await self.claim():
            await lease.transact(tick, HOUR, [])
        await self.database.transact(self._forget_last_run)
        return (await self.events())[len(before) :]

    def _forget_last_run(self, tx):
        tx.get(Schedule, self.id).last_thread_id = None

    async def events(self):
        kinds = await self.database.transact(
            lambda tx: tx.exec(select(Event.kind).order_by(Event.id)).all()
        )
        return [kind.removeprefix("schedule_") for kind in kinds]


@pytest.fixture
def clockwork(tmp_path, monkeypatch):
    database = Database(f"sqlite:///{tmp_path}/sayso.db", 15)
    yield Clockwork(database, monkeypatch)
    database.close()


@pytest.mark.parametrize(
    ("cron", "start"),
    [
        ("30 1 * * *", local(2026, 10, 31, 0, 5)),
        ("30 2 * * *", local(2027, 3, 13, 0, 5)),
        ("0 0 * * *", local(2027, 3, 12, 23, 5)),
    ],
    ids=["autumn", "spring", "midnight"],
)
async def test_one_run_a_local_day_across_clock_changes(clockwork, cron, start):
    await clockwork.create(start, cron=cron)
    times = [start + step * HOUR / 2 for step in range(1, 2 * 54)]
    days = [time.astimezone(NEW_YORK).day for time in times if await clockwork.wake(time)]
    assert len(days) == len(set(days)) == 3
    assert "skipped" not in await clockwork.events()


@pytest.mark.parametrize(("weekday", "name"), [(1, "Monday"), (0, "Sunday"), (7, "Sunday")])
def test_weekdays_count_as_in_cron(weekday, name):
    timing = Timing("Asia/Tokyo", check_cron(f"0 9 * * {weekday}"))
    for time in islice(timing.after(local(2027, 1, 1)), 3):
        assert timing.local(time).startswith(name) and timing.local(time).endswith("09:00")


async def test_a_restart_repeats_nothing_and_a_missed_run_happens_once(clockwork):
    await clockwork.create(local(2027, 1, 4, 8), cron="0 9 * * *")
    assert await clockwork.wake(local(2027, 1, 4, 9)) == ["fired"]
    assert await clockwork.wake(local(2027, 1, 4, 11)) == []
    assert await clockwork.wake(local(2027, 1, 5, 8, 55)) == []
    assert await clockwork.wake(local(2027, 1, 5, 9, 5)) == ["fired"]
    assert await clockwork.wake(local(2027, 1, 5, 9, 6)) == []
    assert await clockwork.wake(local(2027, 1, 6, 10, 1)) == ["skipped"]
    assert await clockwork.wake(local(2027, 1, 20, 9, 30)) == ["skipped", "fired"]


async def test_a_replica_that_was_overtaken_cannot_fire_too(clockwork):
    await clockwork.create(local(2027, 1, 4, 8), at=local(2027, 1, 4, 9))
    clockwork.now = local(2027, 1, 4, 9)
    (frozen,) = await clockwork.claim("one")
    assert await clockwork.claim("two") == []
    assert await clockwork.wake(local(2027, 1, 4, 9, 1)) == ["fired"]
    with pytest.raises(LeaseLost):
        await frozen.transact(tick, HOUR, [])
    assert await clockwork.database.transact(schedules.live) == []


@seed(7)
@settings(max_examples=60, deadline=None)
@given(
    st.sampled_from(
        ["America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago"]
    ),
    st.integers(0, 3),
    st.sampled_from([0, 30]),
    st.sampled_from([datetime(2027, month, 1, tzinfo=UTC) for month in (3, 9, 10)]),
)
def test_a_daily_rule_gives_each_local_day_once(zone, hour, minute, start):
    timing = Timing(zone, f"{minute} {hour} * * *")
    times = [*takewhile(lambda time: time < start + timedelta(days=45), timing.after(start))]
    days = [time.astimezone(ZoneInfo(zone)).toordinal() for time in times]
    assert days == [*range(days[0], days[0] + len(days))]
    assert [timing.latest(by=time + HOUR) for time in times] == times
