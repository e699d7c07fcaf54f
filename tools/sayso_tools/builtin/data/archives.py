"""Compressed files, which are refused before they unpack to too much."""

import gzip
import io
import zipfile
import zlib

from sayso_tools.contract import MAX_RESULT_BYTES, ToolError

GZIP = b"\x1f\x8b"
ZIP = b"PK\x03\x04"

_UNPACKED = 400_000_000  # A document's XML is several times the size of its text.
_DAMAGED = "The file is damaged or incomplete."
_MANY = "It is an archive, and I do not open those. Send the files that are in it."


def gunzip(data: bytes) -> bytes:
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_RESULT_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise ToolError(_DAMAGED) from None
    _check(len(content), MAX_RESULT_BYTES)
    if content.startswith((b"ustar\0", b"ustar  \0"), 257):
        raise ToolError(_MANY)
    return content


def kind_of_zip(data: bytes) -> str:
    """The entry that tells which program saved it: word, ppt, xl, or OpenDocument's mimetype."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise ToolError(_DAMAGED) from None
    _check(sum(part.file_size for part in parts), _UNPACKED)
    entries = {part.filename.replace("\\", "/").lower().partition("/")[0] for part in parts}
    if kinds := entries & {"word", "ppt", "xl", "mimetype"}:
        return max(kinds)
    raise ToolError(_MANY)


def _check(size: int, limit: int) -> None:
    if size > limit:
        raise ToolError(f"The file unpacks to over the limit of {limit // 10**6} MB.")
