"""The time for a SQLite database, which has no clock but the host's."""

import time
from datetime import UTC, datetime, timedelta

_SLOWEST = 0.9


class SteadyClock:
    """Never goes back, or every stored timer would be put off by as much.

    When the host's clock steps back, this one runs a little slow until the two agree again.
    """

    def __init__(self) -> None:
        self._last = datetime.now(UTC), time.monotonic()

    def now(self) -> datetime:
        (then, since), ticks = self._last, time.monotonic()
        now = max(datetime.now(UTC), then + timedelta(seconds=(ticks - since) * _SLOWEST))
        self._last = now, ticks
        return now
