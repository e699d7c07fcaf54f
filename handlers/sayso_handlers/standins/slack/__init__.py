"""A strict local Slack that the real SDKs can talk to, over HTTP and Socket Mode."""

from .faults import (
    DropRequest,
    DropResponse,
    Endless,
    Error,
    Fault,
    Hang,
    HttpStatus,
    RateLimited,
    Redirect,
    SignInPage,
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
    "RateLimited",
    "Redirect",
    "SignInPage",
    "SlackServer",
    "Violation",
    "buttons",
    "text_of",
]
