"""Text as a dataset, and the wording that all summaries share."""

from collections.abc import Sequence

from sayso_tools.builtin.data.stored import Layout
from sayso_tools.host import Dataset
from sayso_tools.support.words import counted

SUMMARY_BYTES = 1900
"""Under 800 tokens, even of digits."""


def count_lines(body: bytes) -> int:
    return body.count(b"\n") + (0 if body.endswith(b"\n") else 1)


def as_lines(text: str, note: str = "") -> Dataset:
    body = text.encode()
    count = count_lines(body)
    about = f"Text, {counted(count, 'line')}, {size_of(body)}. SQL columns: line, text. {note}"
    if len(body) <= SUMMARY_BYTES - 300 and count <= 60:
        shown = ["All of it:", text]
    else:
        first = [clip(line, 200) for line in text[:2000].splitlines()[:10]]
        last = [clip(line, 200) for line in text[-2000:].splitlines()[1:][-3:]]
        shown = ["It begins:", clip("\n".join(first), 900), *(["It ends:", *last] if last else [])]
    return Dataset(body, Layout("text").dump(), "\n".join([about.strip(), *shown]))


def clip(text: str, size: int) -> str:
    """At most `size` bytes. Redact first: half a secret would not be found."""
    data = text[: size + 1].encode()
    return text if len(data) <= size else data[: max(size - 3, 0)].decode(errors="ignore") + "…"


def listed(items: Sequence[str], size: int, separator: str = ", ") -> str:
    """As many as fit in about `size` bytes, and how many do not."""
    for count, item in enumerate(items):
        if (size := size - len((item + separator).encode())) < 0:
            return separator.join([*items[:count], f"and {len(items) - count:,} more"])
    return separator.join(items)


def size_of(body: bytes) -> str:
    return f"{len(body) / 1e6:.1f} MB" if len(body) >= 1e6 else counted(len(body), "byte")
