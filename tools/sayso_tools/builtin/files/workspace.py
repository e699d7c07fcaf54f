"""The one gate between a path that the model wrote and the disk."""

import contextlib
import os
import stat
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

from sayso_tools.contract import ToolContext, ToolError

_LONGEST_PATH = 1024


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def of(cls, ctx: ToolContext) -> Self:
        if ctx.workspace is None:
            raise ToolError("This channel has no workspace. An admin can set one in the config.")
        if not ctx.workspace.is_dir():
            raise ToolError("This channel's workspace folder is missing.")
        return cls(ctx.workspace.resolve())

    def locate(self, path: str) -> Path:
        """The real place that `path` names, which need not exist but must be inside."""
        if len(path) > _LONGEST_PATH or any(character < " " for character in path):
            raise ToolError(f"A path has at most {_LONGEST_PATH} characters and no control codes.")
        place = self._real_place(self.root / path)
        if place is None:
            raise ToolError(f"{path} is outside the workspace. Use a path relative to its root.")
        return place

    def name_of(self, place: Path) -> str:
        name = place.relative_to(self.root).as_posix()
        return name if name.isprintable() else repr(name)

    def open(self, place: Path) -> BinaryIO:
        """Open a regular file. Opening a pipe would hang, and opening a device can have effects."""
        mode = place.lstat().st_mode
        if stat.S_ISDIR(mode):
            raise ToolError(f"{self.name_of(place)} is a folder, not a file.")
        if not stat.S_ISREG(mode):
            raise ToolError(f"{self.name_of(place)} is not a regular file.")
        # The flags hold if the file is swapped for a link or a pipe after the check.
        return os.fdopen(os.open(place, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")

    def walk(self, top: Path) -> Iterator[tuple[Path, Path]]:
        """Yield each entry below `top` and its real place, shallowest first.

        Leaves out .git and links that lead outside, and does not enter linked folders.
        """
        folders = deque([top])
        while folders:
            folder = folders.popleft()
            try:
                with os.scandir(folder) as scan:
                    entries = sorted(scan, key=lambda entry: entry.name)
            except OSError:
                if folder == top:
                    raise
                continue
            for entry in entries:
                path = Path(entry.path)
                place = self._real_place(path) if entry.is_symlink() else path
                if place is None or entry.name == ".git":
                    continue
                yield path, place
                if entry.is_dir(follow_symlinks=False):
                    folders.append(path)

    def _real_place(self, path: Path) -> Path | None:
        real = os.path.realpath(path)
        # At a loop of links realpath gives up and leaves later links unresolved, hence twice.
        if os.path.realpath(real) != real or not Path(real).is_relative_to(self.root):
            return None
        return Path(real)


@contextlib.contextmanager
def disk_errors(path: str) -> Iterator[None]:
    """Report what the system refused, without the server's own paths."""
    try:
        yield
    except FileNotFoundError:
        raise ToolError(f"{path} does not exist. list_files shows what does.") from None
    except OSError as error:
        raise ToolError(f"{path}: {error.strerror}.") from None
