"""A name from code, as people would write it."""

import re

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
