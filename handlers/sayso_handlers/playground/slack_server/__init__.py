"""A strict local Slack that the real SDKs can talk to, over HTTP and Socket Mode."""

from .faults import DropRequest, DropResponse, Error, Fault, Hang, HttpStatus, RateLimited
from .pings import Ping
from .reading import buttons, text_of
from .server import SlackServer
from .web_api import ApiCall
from .wire import Violation

__all__ = [
    "ApiCall",
    "DropRequest",
    "DropResponse",
    "Error",
    "Fault",
    "Hang",
    "HttpStatus",
    "Ping",
    "RateLimited",
    "SlackServer",
    "Violation",
    "buttons",
    "text_of",
]
