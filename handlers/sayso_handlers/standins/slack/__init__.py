"""A strict local Slack that the real SDKs can talk to, over HTTP and Socket Mode.

server, settings, faults                   what a test sets up, does and breaks
workspace, files, views, triggers          what Slack remembers
web_api, methods, rate_limits, transfers   the Web API
events, interactions, responses            what the app is told, and its answers
delivery, sockets                          getting that to the app
content, blocks, markdown, pings           rules for what the app posts
block_schema, element_schema               the shapes of Block Kit
text_schema, rich_text_schema              the shapes of its text
stored_blocks, attachments                 what Slack makes of a message
forms, form_checks, input_state, reading   a person's side of it
openid                                     Sign in with Slack
changes, wire                              following its state, and refusals
"""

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
