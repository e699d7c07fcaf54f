"""What is kept of a change to a file, so that it can be undone.

Only the lines that the change took away are kept. They are whole and decoded, since a secret is
recognised only as text and by its whole value.
"""

import io
import json
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Self

from sayso_tools.contract import ToolError
from sayso_tools.support.encodings import Encoding

FilePiece = str | list[int]
"""Lines of the earlier file, or the start and end of bytes that the changed file still has."""


@dataclass(frozen=True)
class WayBack:
    """It is stored, so every later release must understand it."""

    basis: str
    mode: int
    """With `basis`, the file as the change left it."""
    new_folders: int
    codec: str
    pieces: list[FilePiece] | None
    """None if the change created the file."""

    @property
    def stored(self) -> str:
        # Damaged bytes are lone surrogates, which become JSON's own escapes.
        text = json.dumps(vars(self), ensure_ascii=False, separators=(",", ":"))
        return text.encode(errors="backslashreplace").decode()

    @classmethod
    def read(cls, stored: str | None) -> Self:
        try:
            return cls(**json.loads(stored or ""))
        except (ValueError, TypeError):
            raise ToolError("There is no record of what the file was before.") from None

    def applied_to(self, changed: bytes) -> bytes | None:
        if self.pieces is None:
            return None
        encode = Encoding(self.codec).encode
        return b"".join(
            encode(piece) if isinstance(piece, str) else changed[slice(*piece)]
            for piece in self.pieces
        )


def pieces_of(
    earlier: bytes, encoding: Encoding | None, changed: bytes
) -> tuple[str, list[FilePiece]]:
    """A codec, and the pieces that make up `earlier`."""
    plain = Encoding(encoding.codec) if encoding else Encoding()  # A BOM is a character, then.
    with suppress(UnicodeError):
        pieces = _pieces(earlier, plain, changed)
        stored = WayBack("", 0, 0, plain.codec, pieces).stored
        if WayBack.read(stored).applied_to(changed) == earlier:
            return plain.codec, pieces
    # Some code pages spell a letter in two ways. Read as UTF-8, any bytes come back as they were.
    return "utf-8", _pieces(earlier, Encoding(), changed)


def _pieces(earlier: bytes, encoding: Encoding, changed: bytes) -> list[FilePiece]:
    """In one pass. A true diff can take minutes on a long, repetitive file."""
    newline = encoding.encode("\n")
    starts: dict[bytes, int] = {}
    end = 0
    for data in changed.split(newline):
        starts.setdefault(data, end)
        end += len(data) + len(newline)

    pieces: list[FilePiece] = []
    end = 0
    for line in io.StringIO(encoding.decode(earlier), newline="\n"):
        data = encoding.encode(line)
        start = end if changed.startswith(data, end) else starts.get(data.removesuffix(newline), 0)
        if not changed.startswith(data, start):
            pieces.append(line)
            continue
        if pieces and isinstance(last := pieces[-1], list) and start == end:
            last[1] += len(data)
        else:
            pieces.append([start, start + len(data)])
        end = start + len(data)

    joined: list[FilePiece] = []
    for kind, run in groupby(pieces, key=type):
        alike = [*run]
        joined += ["".join(map(str, alike))] if kind is str else alike
    return joined
