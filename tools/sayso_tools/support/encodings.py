"""Work out how a text file was saved, so that it can be read and saved the same way."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_SAMPLE_BYTES = 1_000_000
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Encoding:
    codec: str = "utf-8"
    bom: bytes = b""

    @property
    def errors(self) -> str:
        """The handler under which damaged bytes survive a decode and an encode."""
        return "surrogateescape" if self.codec in ("utf-8", "cp1252") else "surrogatepass"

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


def detect_encoding(data: bytes) -> Encoding | None:
    """Return the encoding of a file that starts with `data`, or None if it is binary."""
    for bom, codec in _MARKS.items():
        if data.startswith(bom):
            return Encoding(codec, bom)
    if b"\0" in data:
        return _unmarked_utf16(data)
    # A few damaged bytes among valid sequences are still UTF-8.
    text = codecs.getincrementaldecoder("utf-8")("ignore").decode(data)
    damaged = len(data) - len(text.encode())
    valid = len(text) - len(text.encode("ascii", "ignore"))
    return Encoding("cp1252" if damaged > valid else "utf-8")


def decode_text(data: bytes) -> tuple[str, Encoding] | None:
    """Decode a whole file, or return None if it is not text."""
    encoding = detect_encoding(data)
    try:
        return (encoding.decode(data), encoding) if encoding else None
    except UnicodeDecodeError:
        return None


def text_of(data: bytes, charset: str | None = None) -> str | None:
    """What a server or a program sent, or None. A byte order mark beats a stated charset."""
    found = detect_encoding(data[:_SAMPLE_BYTES])
    if charset and not (found and found.bom):
        with suppress(LookupError, ValueError):
            return mark_damage(data.decode(charset))
    return data.removeprefix(found.bom).decode(found.codec, "replace") if found else None


def mark_damage(text: str) -> str:
    """Show the bytes that could not be decoded as replacement characters."""
    return _SURROGATE.sub("\ufffd", text)


def _unmarked_utf16(data: bytes) -> Encoding | None:
    """Mostly Latin text in UTF-16 has a zero in every other byte, and no control characters."""
    for codec, high_bytes in (("utf-16-le", data[1::2]), ("utf-16-be", data[::2])):
        mostly_latin = high_bytes.count(0) > 0.7 * len(high_bytes)
        if mostly_latin and not re.search(r"[\x00-\x08\x0e-\x1a]", data.decode(codec, "replace")):
            return Encoding(codec)
    return None
