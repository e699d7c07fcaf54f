"""A strict local Messages API that replays scripts to the real SDK."""

from .request import Request, ToolResult
from .searches import cited, search, unfinished_search
from .server import ModelServer
from .steps import (
    ApiError,
    BrokenStream,
    Reply,
    Step,
    call,
    raw_call,
    redacted_thinking,
    text,
    thinking,
)

__all__ = [
    "ApiError",
    "BrokenStream",
    "ModelServer",
    "Reply",
    "Request",
    "Step",
    "ToolResult",
    "call",
    "cited",
    "raw_call",
    "redacted_thinking",
    "search",
    "text",
    "thinking",
    "unfinished_search",
]
