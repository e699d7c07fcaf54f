"""A strict local Slack that the real SDKs can talk to, over HTTP and Socket Mode."""

from .faults import (
    DropRequest,
    DropResponse,
    Endless,
    Error,
    Fault,
    Hang,
    HttpStatus,
    Redirect,
    SignInPage,
    TooManyRequests,
)
from .pings import Ping
from .reading import buttons, text_of
from .server import SlackServer
from .web_api import ApiCall
from .wire import Violation

__all__ = [
    "ApiCall",
    "DropRequest",
    "DropResponse",
    "Endless",
    "Error",
    "Fault",
    "Hang",
    "HttpStatus",
    "Ping",
    "Redirect",
    "SignInPage",
    "SlackServer",
    "TooManyRequests",
    "Violation",
    "buttons",
    "text_of",
]
