"""Bytes from a server or a program, as text for the model."""

from contextlib import suppress

from sayso_tools.encodings import detect_encoding, mark_damage

_SAMPLE_BYTES = 1_000_000


def text_of(data: bytes, charset: str | None = None) -> str | None:
    """None if it is not text. A byte order mark beats a stated charset, as in a browser."""
    found = detect_encoding(data[:_SAMPLE_BYTES])
    if charset and not (found and found.bom):
        with suppress(LookupError, ValueError):
            return mark_damage(data.decode(charset))
    return data.removeprefix(found.bom).decode(found.codec, "replace") if found else None
