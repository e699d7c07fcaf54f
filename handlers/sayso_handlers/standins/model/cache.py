"""Prompt caching: the rules for breakpoints, and the input usage that follows from them."""

import hashlib
import json
import time
from itertools import accumulate

from sayso_handlers.standins.values import Json

from .catalog import ModelLimits
from .prompt import Part
from .wire import Rejection

MAX_BREAKPOINTS = 4
LOOKBACK = 20
LIFETIMES = {"5m": 300, "1h": 3600}


def check_breakpoints(parts: list[Part]) -> None:
    lifetimes = [LIFETIMES[ttl] for part in parts for ttl in part.cache_ttls]
    if len(lifetimes) > MAX_BREAKPOINTS:
        raise Rejection(
            f"A maximum of {MAX_BREAKPOINTS} blocks with cache_control is allowed, "
            f"not {len(lifetimes)}"
        )
    if lifetimes != sorted(lifetimes, reverse=True):
        raise Rejection("cache_control: a ttl of '1h' must not come after one of '5m'")


class PromptCache:
    def __init__(self) -> None:
        self._expiries: dict[bytes, float] = {}

    def charge(self, body: Json, parts: list[Part], model: ModelLimits) -> Json:
        """Read the longest cached prefix, write the marked ones, and return the input usage."""
        now = time.monotonic()
        self._expiries = {key: expiry for key, expiry in self._expiries.items() if expiry > now}
        keys = _prefix_keys(body, parts)
        sizes = list(accumulate(part.tokens for part in parts))
        breakpoints = {
            index: part.cache_ttls[0]
            for index, part in enumerate(parts)
            if part.cache_ttls and sizes[index] >= model.min_cached_tokens
        }
        searched = (index for end in breakpoints for index in _lookback(parts, end))
        read = max((sizes[index] for index in searched if keys[index] in self._expiries), default=0)
        cached, written = read, dict.fromkeys(LIFETIMES, 0)
        for index, ttl in breakpoints.items():
            self._expiries[keys[index]] = now + LIFETIMES[ttl]
            written[ttl] += max(sizes[index] - cached, 0)
            cached = max(sizes[index], cached)
        return {
            "input_tokens": sizes[-1] - cached,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": cached - read,
            "cache_creation": {f"ephemeral_{ttl}_input_tokens": n for ttl, n in written.items()},
        }


def _prefix_keys(body: Json, parts: list[Part]) -> list[bytes]:
    # Changing these loses the cached messages, but not the tools or the system prompt.
    settings = [body.get(key) for key in ("tool_choice", "thinking", "output_config")]
    prefix, keys = hashlib.sha256(body["model"].encode()), []
    for part in parts:
        in_messages = part.path.startswith("messages")
        # Sorting hides key order, which matters to the cache only inside a tool's input.
        input = json.dumps(part.block.get("input"))
        identity = [part.source, part.block, input, settings if in_messages else None]
        prefix.update(json.dumps(identity, sort_keys=True).encode())
        keys.append(prefix.digest())
    return keys


def _lookback(parts: list[Part], end: int) -> range:
    """Where a breakpoint looks for a hit. A run of calls or of results counts as one block."""
    start, blocks = end, 1
    while start > 0 and blocks < LOOKBACK:
        this, previous = parts[start].block.get("type"), parts[start - 1].block.get("type")
        if this != previous or this not in ("tool_use", "tool_result"):
            blocks += 1
        start -= 1
    return range(start, end + 1)
