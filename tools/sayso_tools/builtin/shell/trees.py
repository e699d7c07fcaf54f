"""Read a folder that others write to, without ever following a link."""

import hashlib
import os
import stat
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Literal

_BLOCK = 4096
_CHUNK = 1 << 20


@dataclass(frozen=True)
class TreeEntry:
    """What stands at a path. It is stored, so every later release must understand it."""

    kind: Literal["file", "link", "folder", "special"]
    content: str = ""
    """A file's SHA-256, or a link's target."""
    mode: int = 0
    """A file's permissions."""
    folder_mode: int = field(default=0, compare=False)


def walk(
    root: Path, enters: Callable[[str], bool] = lambda _: True
) -> Iterator[tuple[str, os.stat_result]]:
    """Each path below `root`, a folder before what it holds. What vanishes is passed over."""
    folders = [""]
    while folders:
        folder = folders.pop()
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(root / folder) as scan:
            for entry in scan:
                try:
                    path, status = folder + entry.name, entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue
                yield path, status
                if stat.S_ISDIR(status.st_mode) and enters(path):
                    folders.append(f"{path}/")


def room_taken(status: os.stat_result) -> int:
    """Holes count, since they would be read, and so does an empty file."""
    return max(status.st_size, status.st_blocks * 512, _BLOCK)


def folders_above(path: str) -> Iterator[str]:
    """The nearest first, and without the root."""
    while path := path.rpartition("/")[0]:
        yield path


@contextmanager
def holder_of(root: Path, path: str) -> Iterator[tuple[int, str]]:
    """The open folder that holds `path`, and its name there. A link on the way is no folder."""
    *folders, name = path.split("/")
    holder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for folder in folders:
            inner = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=holder)
            os.close(holder)
            holder = inner
        yield holder, name
    finally:
        os.close(holder)


def open_file(root: Path, path: str) -> BinaryIO:
    with holder_of(root, path) as (holder, name):
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        return os.fdopen(os.open(name, flags, dir_fd=holder), "rb")


def entry_at(
    root: Path, path: str, on_data: Callable[[bytes], object] = lambda _: None
) -> TreeEntry | None:
    """`on_data` is given the very bytes that a file's digest is of."""
    try:
        with holder_of(root, path) as (holder, name):
            mode = os.lstat(name, dir_fd=holder).st_mode
            if stat.S_ISLNK(mode):
                return TreeEntry("link", os.readlink(name, dir_fd=holder))
        if stat.S_ISDIR(mode):
            return TreeEntry("folder", folder_mode=mode & 0o777)
        if not stat.S_ISREG(mode):
            return TreeEntry("special")
        digest = hashlib.sha256()
        with open_file(root, path) as file:
            while data := file.read(_CHUNK):
                digest.update(data)
                on_data(data)
        return TreeEntry("file", digest.hexdigest(), mode & 0o777 | stat.S_IRUSR)
    except (FileNotFoundError, NotADirectoryError):
        return None


def remove_tree(folder: Path) -> None:
    """A command may have left it locked, or deeper than shutil can go."""
    if folder.exists():
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run(
                [*command, folder], env={"PATH": os.defpath}, capture_output=True, check=False
            )
