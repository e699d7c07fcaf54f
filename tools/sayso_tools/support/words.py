"""Names, counts and lists, as people would write them."""

import re
from collections.abc import Sequence

_WORD = re.compile(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+")
_INITIALS = {"api", "csv", "id", "ip", "pr", "sku", "sql", "url"}


def in_words(name: str) -> str:
    """`refund_order` is "Refund order", and `customerId` "Customer ID"."""
    words = _WORD.findall(name) if name.isascii() else []
    text = " ".join(
        word.upper() if word.lower() in _INITIALS or (word.isupper() and word[1:]) else word.lower()
        for word in words
    )
    return text[:1].upper() + text[1:] or name


def spoken(code: str) -> str:
    """An error's code, for the middle of a sentence: `not_in_channel` is "not in channel"."""
    return code.replace("_", " ")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(items: Sequence[str], most: int) -> str:
    """With room for two, three are "a, b and 1 more"."""
    more = len(items) - most
    return ", ".join(items[:most]) + (f" and {more:,} more" if more > 0 else "")
