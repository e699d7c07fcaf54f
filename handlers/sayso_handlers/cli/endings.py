"""The ways in which asking for an approval can fail."""

from enum import IntEnum


class AskStatus(IntEnum):
    """The exit statuses of `sayso ask`. Scripts rely on the numbers."""

    ERROR = 1
    USAGE = 2
    DENIED = 3
    EXPIRED = 4
    UNREACHABLE = 5
    REFUSED = 6
    CANCELLED = 7
    EDITED = 8
    TIMED_OUT = 9


class NoGoAhead(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
