"""A strict local Messages API that replays scripts to the real SDK."""

from .request import ReceivedRequest, ToolResult
from .searches import cited, search, unfinished_search
from .server import ModelServer
from .steps import (
    ApiError,
    BrokenStream,
    ScriptedReply,
    ScriptStep,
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
    "ReceivedRequest",
    "ScriptStep",
    "ScriptedReply",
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
