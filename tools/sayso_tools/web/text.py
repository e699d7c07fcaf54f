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
    """The start and the end, in whole lines or words: half a secret would not be redacted."""
    if len(text) <= _EXCERPT_CHARS:
        return text.strip()
    gap = "\n" if "\n" in text.strip() else " "
    start = text[: _EXCERPT_CHARS // 2].rpartition(gap)[0]
    end = text[-_EXCERPT_CHARS // 2 :].partition(gap)[2]
    cut = len(text) - len(start) - len(end)
    return f"{start}\n[Cut: {cut:,} characters.]\n{end}".strip()
