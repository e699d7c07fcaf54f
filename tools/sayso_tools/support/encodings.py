"""Work out how a text file was saved, so that it can be read and saved the same way."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_UNICODE = ["utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8"]
_MARKS = {"\ufeff".encode(codec): codec for codec in _UNICODE}
# Logs are full of colour codes and the like, which would pass for binary data.
_NO_CONTROLS = bytes.maketrans(bytes([*range(1, 9), *range(14, 32)]), b" " * 26)
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Encoding:
    codec: str = "utf-8"
    bom: bytes = b""

    @property
    def errors(self) -> str:
        """The handler under which damaged bytes survive a decode and an encode."""
        return "surrogatepass" if self.codec.startswith(("utf-16", "utf-32")) else "surrogateescape"

    @property
    def assumption(self) -> str:
        """What to tell the reader, unless it is Unicode. It has no comma, so it fills one cell."""
        if self.codec in _UNICODE:
            return ""
        return (
            f"It is not Unicode text and was read as {self.codec}. If letters look wrong then save "
            "it as UTF-8 or ask an admin to change this channel's legacy_encoding."
        )

    def decode(self, data: bytes) -> str:
        return data.removeprefix(self.bom).decode(self.codec, self.errors)

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(self.codec, self.errors)

    def can_hold(self, text: str) -> bool:
        try:
            text.encode(self.codec)
        except UnicodeEncodeError:
            return False
        return True


def detect_encoding(data: bytes, legacy: str) -> Encoding | None:
    """The encoding of a file that starts with `data`, or None if it is binary.

    It is Unicode or else `legacy`, since a guess among code pages goes wrong on short files.
    """
    import chardet

    for bom, codec in _MARKS.items():  # It is kept, so that a changed file is saved with it.
        if data.startswith(bom):
            return Encoding(codec, bom)
    found = chardet.detect(
        data.translate(_NO_CONTROLS),
        include_encodings=["ascii", *_UNICODE, legacy],
        no_match_encoding=legacy,
        max_bytes=len(data) + 1,
        compat_names=False,
    )["encoding"]
    if found is None or found in _UNICODE:
        return Encoding(found) if found else None
    return Encoding("utf-8" if found == "ascii" or _is_damaged_utf8(data) else legacy)


def check_legacy(name: str) -> str:
    """For the config. Raises ValueError."""
    import chardet

    with suppress(LookupError, ValueError):
        chardet.detect(b"", include_encodings=[name, "utf-8"])
        if not codecs.lookup(name).name.startswith("utf") and b"a,1".decode(name) == "a,1":
            return name
    raise ValueError('expected a code page, such as "windows-1251", "cp932" or "gb18030"')


def decode_text(data: bytes, legacy: str) -> tuple[str, Encoding] | None:
    """Decode a whole file, or return None if it is not text."""
    encoding = detect_encoding(data, legacy)
    try:
        return (encoding.decode(data), encoding) if encoding else None
    except UnicodeDecodeError:
        return None


def text_of(data: bytes, legacy: str, charset: str | None = None) -> str | None:
    """What a server or a program sent, or None. A byte order mark beats a stated charset."""
    found = detect_encoding(data, legacy)
    if charset and not (found and found.bom):
        with suppress(LookupError, ValueError):
            return mark_damage(data.decode(charset))
    if found is None:
        return None
    return data.removeprefix(found.bom).decode(found.codec, "replace") + footnote(found)


def footnote(encoding: Encoding) -> str:
    """For the end of a tool's result."""
    return encoding.assumption and f"\n\n[{encoding.assumption} Say so with the answer.]"


def mark_damage(text: str) -> str:
    """Show the bytes that could not be decoded as replacement characters."""
    return _SURROGATE.sub("\ufffd", text)


def _is_damaged_utf8(data: bytes) -> bool:
    """One character cut in half, as happens in logs, must not garble all the others."""
    text = data.decode(errors="ignore")
    return len(data) - len(text.encode()) <= len(text) - len(text.encode("ascii", "ignore"))
