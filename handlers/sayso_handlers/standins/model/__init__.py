"""A strict local Messages API that replays scripts to the real SDK.

server, steps, request            the server, its scripts and what it was asked
schema, options, conversation     rules for a request
binding, cache, media, searches   rules for thinking, caching, files and web search
platforms, refusals               other providers' rules, and what is always declined
answer, responses                 from a script's step to the wire
catalog, prompt, wire             the models, and what the rules share
"""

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
