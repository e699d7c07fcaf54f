"""Bytes from a server or a program, as text for the model."""

from contextlib import suppress

from sayso_tools.encodings import detect_encoding, mark_damage

_EXCERPT_CHARS = 10_000
_SAMPLE_BYTES = 1_000_000


def text_of(data: bytes, charset: str | None = None) -> str | None:
    """None if it is not text. A byte order mark beats a stated charset, as in a browser."""
    found = detect_encoding(data[:_SAMPLE_BYTES])
    if charset and not (found and found.bom):
        with suppress(LookupError, ValueError):
            return mark_damage(data.decode(charset))
    return data.removeprefix(found.bom).decode(found.codec, "replace") if found else None


def excerpt(text: str) -> str:
    """The start and the end, in whole lines: half a secret would not be redacted.

    If that would lose much, it stays whole, for the executor to cut once it is redacted.
    """
    text, half = text.strip(), _EXCERPT_CHARS // 2
    start = text[:half].rpartition("\n")[0]
    end = text[-half:].partition("\n")[2]
    if len(text) <= _EXCERPT_CHARS or min(len(start), len(end)) < half // 2:
        return text
    return f"{start}\n[Cut: {len(text) - len(start) - len(end):,} characters.]\n{end}"
