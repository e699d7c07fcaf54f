"""Ending a wait on a signal or at a deadline, wherever it is blocked."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


class Interruption(BaseException):
    """Like KeyboardInterrupt, it is no Exception, so that no library swallows it."""

    def __init__(self, number: int) -> None:
        self.signal = signal.Signals(number)
        self.is_timeout = number == signal.SIGALRM


def _interrupt(number: int, _: FrameType | None) -> None:
    raise Interruption(number)


@contextmanager
def interruptible(seconds: float) -> Iterator[None]:
    """Raise Interruption after this long, or on a request to stop. It does not nest."""
    numbers = [signal.SIGALRM, signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, _interrupt) for number in numbers}
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        for number, handler in before.items():
            signal.signal(number, handler)
