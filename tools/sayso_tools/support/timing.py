"""When a schedule runs: standard cron or a single time, in an IANA zone."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_SAMPLE = 1_500  # More than a day of minutes, so every gap within a day is seen.


def check_cron(written: str) -> str:
    """In its five fields. Raises ValueError."""
    cron = _MACROS.get(written.strip().lower()) or " ".join(written.split())
    if len(cron.split()) != 5:
        raise ValueError("a cron rule has five fields: minute, hour, day, month and weekday")
    try:
        if next(CronSim(cron, datetime.now(UTC)), None) is None:
            raise ValueError("this cron rule never comes round")
    except CronSimError as error:
        raise ValueError(f"this is not a cron rule ({str(error).lower()})") from None
    return cron


def check_zone(name: str) -> str:
    try:
        return ZoneInfo(name.strip()).key
    except (KeyError, ValueError, OSError):
        raise ValueError('expected an IANA time zone, such as "Europe/Berlin"') from None


@dataclass(frozen=True)
class Timing:
    """Every time that it gives is in UTC."""

    timezone: str
    cron: str | None = None
    at: datetime | None = None

    def after(self, moment: datetime) -> Iterator[datetime]:
        # In the hour that clocks repeat, the library can give a time that has passed.
        return (time for time in self._from(moment, reverse=False) if time > moment)

    def latest(self, by: datetime) -> datetime | None:
        times = self._from(by + timedelta(hours=2), reverse=True)
        return next((time for time in times if time <= by), None)

    def shortest_gap(self, after: datetime) -> timedelta | None:
        times = islice(self.after(after), _SAMPLE)
        return min((later - earlier for earlier, later in pairwise(times)), default=None)

    def in_words(self) -> str:
        if self.cron:
            return f"{CronSim(self.cron, datetime.now(UTC)).explain()} ({self.timezone})"
        assert self.at is not None
        return f"Once, on {self.local(self.at)} ({self.timezone})"

    def local(self, time: datetime) -> str:
        return f"{time.astimezone(ZoneInfo(self.timezone)):%A %Y-%m-%d %H:%M}"

    def _from(self, moment: datetime, *, reverse: bool) -> Iterator[datetime]:
        local = moment.astimezone(ZoneInfo(self.timezone))
        times = CronSim(self.cron, local, reverse) if self.cron else filter(None, [self.at])
        return (time.astimezone(UTC) for time in times)
