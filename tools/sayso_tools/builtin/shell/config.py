"""[tools.shell]."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import ByteSize, Field

from sayso_tools.contract import MAX_RESULT_BYTES
from sayso_tools.support.config import Seconds, Table, Text

_Room = Annotated[ByteSize, Field(ge=10**6, le=10**15)]


class ShellConfig(Table):
    timeout: Seconds = 120
    max_memory: _Room = ByteSize(2 * 10**9)
    max_processes: Annotated[int, Field(ge=4, le=10**6)] = 256
    max_disk: _Room = ByteSize(2 * 10**9)
    max_output: Annotated[ByteSize, Field(ge=1_000, le=MAX_RESULT_BYTES)] = ByteSize(10**6)
    read_only: tuple[Text, ...] = ()
    copies: Text = "sayso-copies"
    keep: Seconds = 7 * 86400


def place_of(written: str, folder: Path) -> Path:
    """A path as the config in `folder` gives it."""
    return Path(os.path.normpath(folder.absolute() / Path(written).expanduser()))


def size_in_words(size: int) -> str:
    units = (("GB", 10**9), ("MB", 10**6), ("KB", 10**3))
    return next((f"{size / n:.4g} {unit}" for unit, n in units if size >= n), f"{size} bytes")
