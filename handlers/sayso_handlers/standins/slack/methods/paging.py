"""Cursor paging."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import TypeVar

from sayso_handlers.standins.values import Json

from ..wire import Malformed, optional
from .invocation import Invocation

T = TypeVar("T")

DEFAULT_LIMIT = 100
MAX_LIMIT = 999
CURSOR_PREFIX = "next:"


def paginate(
    call: Invocation, items: dict[str, T], *, descending: bool = False
) -> tuple[list[T], Json]:
    """One page of items in key order, and the response fields that lead to the next."""
    keys = sorted(items, reverse=descending)
    # A cursor names a key, not a position, so changes between pages skip nothing.
    if cursor := optional(call.args, "cursor"):
        start = _decode(cursor)
        keys = [key for key in keys if (key <= start if descending else key >= start)]
    size = min(_limit(call), call.settings.page_size)
    page, rest = keys[:size], keys[size:]
    next_cursor = urlsafe_b64encode(f"{CURSOR_PREFIX}{rest[0]}".encode()).decode() if rest else ""
    paging = {"has_more": bool(rest), "response_metadata": {"next_cursor": next_cursor}}
    return [items[key] for key in page], paging


def _limit(call: Invocation) -> int:
    limit = str(call.args.get("limit", DEFAULT_LIMIT))
    if not limit.isdecimal() or int(limit) > MAX_LIMIT:
        raise Malformed("invalid_limit")
    return int(limit) or DEFAULT_LIMIT


def _decode(cursor: str) -> str:
    try:
        _, key = urlsafe_b64decode(cursor).decode().split(CURSOR_PREFIX)
    except ValueError:
        raise Malformed("invalid_cursor") from None
    return key
