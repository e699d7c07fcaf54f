"""Stream a file's lines, and cut long ones between words.

Secrets are redacted by their whole value, so a cut inside a word could let half of one through.
"""

import io
from collections.abc import Iterator
from typing import BinaryIO

import regex

from sayso_tools.support.encodings import Encoding, detect_encoding

OUTPUT_CHARS = 24_000
"""What a tool fills with content. Its notes and the end of a word come on top."""
LINE_CHARS = 2_000_000
"""The rest of a longer line is left out."""

_SAMPLE_BYTES = 1 << 20
_LONGEST_WORD = 1_000
_NEXT_GAP = regex.compile(r"""[\s"',<>]""")
_PREVIOUS_GAP = regex.compile(_NEXT_GAP.pattern, regex.REVERSE)


def text_lines(file: BinaryIO, legacy: str) -> tuple[Iterator[str], Encoding] | None:
    """The file's lines with plain newlines and its encoding, or None if it is binary."""
    encoding = detect_encoding(file.read(_SAMPLE_BYTES), legacy)
    if encoding is None:
        return None
    file.seek(len(encoding.bom))
    return _bounded_lines(io.TextIOWrapper(file, encoding.codec, errors="replace")), encoding


def word_start(text: str, index: int) -> int:
    gap = _PREVIOUS_GAP.search(text, max(0, index - _LONGEST_WORD), index)
    if gap:
        return gap.end()
    return 0 if index <= _LONGEST_WORD else index


def word_end(text: str, index: int) -> int:
    gap = _NEXT_GAP.search(text, index, index + _LONGEST_WORD)
    if gap:
        return gap.start()
    return len(text) if index + _LONGEST_WORD >= len(text) else index


def _bounded_lines(text: io.TextIOWrapper) -> Iterator[str]:
    with text:
        while line := text.readline(LINE_CHARS):
            if len(line) == LINE_CHARS and not line.endswith("\n"):
                while (rest := text.readline(LINE_CHARS)) and not rest.endswith("\n"):
                    pass
                line = line[: word_start(line, LINE_CHARS)]
                line += f" [The line is cut here: the limit is {LINE_CHARS:,} characters.]\n"
            yield line
