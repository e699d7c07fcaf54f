"""SIGHUP, which asks for a reload, and which by default would end the process."""

import asyncio
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial


class Hangups:
    """Catches it from now on. One that comes during start-up is kept: the file may be newer."""

    def __init__(self) -> None:
        self._is_kept = False
        self._respond: Callable[[], object] = self._keep
        if hasattr(signal, "SIGHUP"):  # Windows has none.
            signal.signal(signal.SIGHUP, lambda *_: self._respond())

    @contextmanager
    def passed_to(self, respond: Callable[[], None]) -> Iterator[None]:
        self._respond = partial(asyncio.get_running_loop().call_soon_threadsafe, respond)
        if self._is_kept:
            respond()
        try:
            yield
        finally:
            self._respond = self._keep

    def _keep(self) -> None:
        self._is_kept = True
