"""Each thread's own copy of the workspace. All of this is stored, and outlives a release.

COPIES/WORKSPACE/         lock, and the journal of changes that are being applied
  THREAD/                 lock, whose time is that of the last use
    copy/tree/            what commands see
    copy/base.json        the workspace as the copy last knew it
    commands/, applied/   what each call came to
"""

import json
import os
import secrets
import stat
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sayso_tools.builtin.files.atomic import replace_file
from sayso_tools.builtin.shell.config import size_in_words
from sayso_tools.builtin.shell.locks import try_lock
from sayso_tools.builtin.shell.sandbox import STAND_IN_FOR_ROOT, Sandbox
from sayso_tools.builtin.shell.trees import TreeEntry, entry_at, remove_tree, room_taken, walk
from sayso_tools.contract import ToolError
from sayso_tools.support.fingerprints import digest

_NAMES = "[0-9a-f]" * 32


def name_for(what: object) -> str:
    return digest(str(what))[:32]


def is_of_git(path: str) -> bool:
    """Under any spelling that some file system takes for it."""
    return any(name.casefold().rstrip(". ") in (".git", "git~1") for name in path.split("/"))


@dataclass(frozen=True)
class Baseline:
    entries: dict[str, TreeEntry]
    repositories: list[str]

    def save(self, file: Path) -> None:
        entries = {path: vars(entry) for path, entry in self.entries.items()}
        replace_file(file, json.dumps([entries, self.repositories]).encode())


@dataclass(frozen=True)
class ThreadCopy:
    """It may have yet to be made. Whoever uses it holds the lock of its `home`."""

    workspace: Path
    home: Path

    @property
    def tree(self) -> Path:
        return self.home / "copy/tree"

    @property
    def journal(self) -> Path:
        return self.home.parent / "journal.json"

    def exists(self) -> bool:
        return self.tree.is_dir()

    def make_home(self) -> None:
        copies = self.home.parent.parent
        if copies.is_relative_to(self.workspace):
            raise ToolError("tools.shell.copies is inside the workspace. An admin has to move it.")
        copies.mkdir(parents=True, exist_ok=True)
        for folder in (self.home.parent, self.home):
            folder.mkdir(0o700, exist_ok=True)
        if not (ignore := self.home.parent / ".gitignore").exists():
            ignore.write_text("*\n")  # The config's folder is often a repository.

    def note_use(self) -> None:
        os.utime(self.home / "lock")

    def make(self, sandbox: Sandbox) -> None:
        """In place of any earlier one. It appears whole or not at all."""
        draft = self.home / "draft"
        remove_tree(draft)
        try:
            (draft / "tree").mkdir(parents=True)
            _fill(draft / "tree", self.workspace, sandbox).save(draft / "base.json")
            with suppress(FileNotFoundError):
                (self.home / "copy").rename(draft / "earlier")
            draft.rename(self.home / "copy")
        finally:
            remove_tree(draft)
            remove_tree(self.home / "copy/earlier")

    def baseline(self) -> Baseline:
        entries, repositories = json.loads((self.home / "copy/base.json").read_bytes())
        return Baseline({path: TreeEntry(**each) for path, each in entries.items()}, repositories)

    def rebase(self, now: Mapping[str, TreeEntry | None]) -> None:
        """Note what these paths have become in the workspace."""
        baseline = self.baseline()
        entries = {path: entry for path, entry in {**baseline.entries, **now}.items() if entry}
        Baseline(entries, baseline.repositories).save(self.home / "copy/base.json")

    def open_up(self) -> dict[str, int]:
        """Let both Sayso and the sandbox in everywhere. Returns the room that each path takes."""
        _open_up(self.tree, self.tree.lstat())
        sizes = {}
        for path, status in walk(self.tree):
            _open_up(self.tree / path, status)
            sizes[path] = room_taken(status)
        return sizes


def sweep(copies: Path, keep: float) -> None:
    """Remove the copies that have gone unused for `keep` seconds."""
    for home in copies.glob(f"{_NAMES}/{_NAMES}"):
        with suppress(OSError):
            if _is_due(home, keep) and (lock := try_lock(home)):
                with lock:
                    if _is_due(home, keep):
                        home.rename(home.with_name(f"swept-{secrets.token_hex(8)}"))
    for swept in copies.glob(f"{_NAMES}/swept-*"):
        remove_tree(swept)


def _is_due(home: Path, keep: float) -> bool:
    is_old = time.time() - (home / "lock").stat().st_mtime > keep
    return is_old and not (home.parent / "journal.json").exists()  # A rollback may need it.


def _fill(tree: Path, workspace: Path, sandbox: Sandbox) -> Baseline:
    private, baseline = sandbox.mounts.private_places(), Baseline({}, [])

    def is_copied(path: str) -> bool:
        place = workspace / path
        return place not in private and (place.is_symlink() or os.access(place, os.R_OK))

    found = [(path, status) for path, status in walk(workspace, is_copied) if is_copied(path)]
    if sum(room_taken(status) for _, status in found) > sandbox.config.max_disk:
        limit = f"{size_in_words(sandbox.config.max_disk)} (tools.shell.max_disk)"
        raise ToolError(f"The workspace is too large to copy: the disk limit is {limit}.")
    for path, status in found:
        if entry := _copy(workspace, path, status, tree / path):
            folder, _, name = path.rpartition("/")
            if not is_of_git(path):
                baseline.entries[path] = entry
            elif name == ".git" and not is_of_git(folder):
                baseline.repositories.append(folder)
    return baseline


def _copy(workspace: Path, path: str, status: os.stat_result, place: Path) -> TreeEntry | None:
    """Leaves out sockets, pipes and devices, and what has just become something else."""
    if stat.S_ISDIR(status.st_mode):
        place.mkdir()
        return TreeEntry("folder", folder_mode=status.st_mode & 0o777)
    if stat.S_ISREG(status.st_mode):
        with place.open("xb") as file:
            entry = entry_at(workspace, path, file.write)
        if entry and entry.kind == "file":
            place.chmod(entry.mode)
            os.utime(place, ns=(status.st_atime_ns, status.st_mtime_ns))  # For make.
            return entry
        place.unlink()
    elif (entry := entry_at(workspace, path)) and entry.kind == "link":
        place.symlink_to(entry.content)
        return entry
    return None


def _open_up(place: Path, status: os.stat_result) -> None:
    if os.geteuid() == 0 and status.st_uid != STAND_IN_FOR_ROOT:
        os.lchown(place, STAND_IN_FOR_ROOT, STAND_IN_FOR_ROOT)
    needed = stat.S_IRWXU if stat.S_ISDIR(status.st_mode) else stat.S_IRUSR
    if not stat.S_ISLNK(status.st_mode) and status.st_mode & needed != needed:
        place.chmod(status.st_mode & 0o777 | needed)
