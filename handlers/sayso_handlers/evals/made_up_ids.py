"""Ids for what a config calls by name, where there is no Slack to ask."""

import hashlib
import re

_CHANNEL_ID = re.compile(r"[CGD][A-Z0-9]{2,}|(?i:[CGD]0[A-Z0-9]+)")


def channel_id(key: str) -> str:
    """The id of the channel that a config calls `key`."""
    key = key.strip()
    return key.upper() if _CHANNEL_ID.fullmatch(key) else made_up_id("C", channel_name(key))


def channel_name(key: str) -> str:
    return key.strip().removeprefix("#").lower()


def made_up_id(kind: str, name: str) -> str:
    """The same at every restart, and readable if the name allows."""
    is_plain = name.isascii() and name.isalnum()
    return f"{kind}0{name if is_plain else hashlib.sha256(name.encode()).hexdigest()[:9]}".upper()
