"""Ways to make a Web API call or a file transfer go wrong."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from sayso_handlers.standins.values import Json


@dataclass(frozen=True)
class Error:
    """Answer `ok: false` with this code."""

    code: str


@dataclass(frozen=True)
class TooManyRequests:
    """Answer 429 with this Retry-After."""

    seconds: int


@dataclass(frozen=True)
class HttpStatus:
    """Answer with this status and a body that is not JSON, as a proxy would."""

    status: int


@dataclass(frozen=True)
class DropResponse:
    """Do the work, then drop the connection."""


@dataclass(frozen=True)
class DropRequest:
    """Drop the connection without doing the work."""


@dataclass(frozen=True)
class Hang:
    """Never answer, or with `until`, go on only once that is set."""

    after_work: bool = False
    until: asyncio.Event | None = None
    reached: asyncio.Event = field(default_factory=asyncio.Event, compare=False, repr=False)


@dataclass(frozen=True)
class SignInPage:
    """Answer a download with status 200 and a page that asks to sign in."""


@dataclass(frozen=True)
class Redirect:
    """Send a download elsewhere."""

    url: str


@dataclass(frozen=True)
class Endless:
    """Answer a download with a body that has no length and no end."""


DownloadFault = SignInPage | Redirect | Endless
Fault = Error | TooManyRequests | HttpStatus | DropResponse | DropRequest | Hang | DownloadFault


@dataclass
class PlannedFault:
    method: str
    fault: Fault
    # None never runs out.
    times: int | None
    when: Callable[[Json], object] | None

    def strikes(self, method: str, args: Json) -> bool:
        """Whether this call is hit, which uses up one of the times."""
        if method != self.method or self.times == 0 or (self.when and not self.when(args)):
            return False
        if self.times is not None:
            self.times -= 1
        return True
