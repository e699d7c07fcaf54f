"""Change the workspace all or not at all.

Both sides of every file are put by first, and then a journal is written. Moving the journal into
the record is the commit. Whoever finds a journal that nobody holds rolls its changes back.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from sayso_tools.builtin.files.atomic import copy_owner, replace_file
from sayso_tools.builtin.files.writing import one_change_at_a_time
from sayso_tools.builtin.shell.changes import PathChange, PathChanges, shown
from sayso_tools.builtin.shell.copies import ThreadCopy, name_for
from sayso_tools.builtin.shell.locks import locked
from sayso_tools.builtin.shell.trees import TreeEntry, entry_at, holder_of
from sayso_tools.contract import NoResult, ToolError

_DRAFT = ".sayso-applying.tmp"


@contextmanager
def steady(copy: ThreadCopy) -> Iterator[None]:
    """Inside it the workspace holds no half of a set of changes, and nobody else applies one."""
    with locked(copy.home.parent):
        if copy.journal.exists():
            with one_change_at_a_time:
                _roll_back(copy)
        yield


def applied_by(copy: ThreadCopy, key: str) -> PathChanges | None:
    """What the call with this key committed."""
    record = _record(copy, key)
    return _read(record)[1] if record.exists() else None


def kept_file(copy: ThreadCopy, entry: TreeEntry) -> BinaryIO:
    return (copy.home / "applied" / entry.content).open("rb")


def opposite(changes: PathChanges) -> PathChanges:
    return {path: PathChange(after, before) for path, (before, after) in changes.items()}


def apply(copy: ThreadCopy, changes: PathChanges, key: str) -> None:
    """Call it inside `steady`. After a ToolError or an OSError the workspace is as it was."""
    kept = copy.home / "applied"
    kept.mkdir(exist_ok=True)
    for path, (before, after) in changes.items():
        _put_by(kept, copy.workspace, path, before)
        _put_by(kept, copy.tree, path, after)
    _flush(kept)
    sides = {path: [side and vars(side) for side in change] for path, change in changes.items()}
    with one_change_at_a_time:
        replace_file(copy.journal, json.dumps([copy.home.name, sides]).encode())
        try:
            _flush(copy.journal.parent)
            if passed_over := _carry_out(copy.workspace, changes, kept):
                raise ToolError(
                    f"{shown(min(passed_over))} has just changed, so I changed nothing."
                )
            copy.journal.rename(_record(copy, key))
        except (OSError, ToolError):
            try:
                _roll_back(copy)
            except OSError as error:
                raise NoResult(
                    f"Part of the changes is applied, and could not be taken back: {error.strerror}"
                ) from None
            raise
    with suppress(OSError):
        _flush(kept)


def _record(copy: ThreadCopy, key: str) -> Path:
    return copy.home / "applied" / f"{name_for(key)}.json"


def _read(file: Path) -> tuple[str, PathChanges]:
    thread, sides = json.loads(file.read_bytes())
    return thread, {
        path: PathChange(*(side and TreeEntry(**side) for side in change))
        for path, change in sides.items()
    }


def _put_by(kept: Path, root: Path, path: str, entry: TreeEntry | None) -> None:
    if entry and entry.kind == "file" and not (kept / entry.content).exists():
        with (kept / _DRAFT).open("wb") as file:
            if entry_at(root, path, file.write) != entry:
                raise ToolError(f"{shown(path)} has just changed, so I changed nothing.")
            file.flush()
            os.fsync(file.fileno())
        (kept / _DRAFT).rename(kept / entry.content)


def _roll_back(copy: ThreadCopy) -> None:
    thread, changes = _read(copy.journal)
    for path in changes:
        with suppress(OSError), holder_of(copy.workspace, path) as (holder, _):
            os.unlink(_DRAFT, dir_fd=holder)
    _carry_out(copy.workspace, opposite(changes), copy.home.parent / thread / "applied")
    copy.journal.unlink()


def _carry_out(workspace: Path, changes: PathChanges, kept: Path) -> set[str]:
    """It can be repeated from any point. Returns the paths that someone else has changed."""
    passed_over = set()
    for path, (before, after) in sorted(changes.items(), reverse=True):
        if before and _must_go(before, after) and entry_at(workspace, path) == before:
            with holder_of(workspace, path) as (holder, name):
                if before.kind != "folder":
                    os.unlink(name, dir_fd=holder)
                elif not any((workspace / path).iterdir()):
                    os.rmdir(name, dir_fd=holder)
                os.fsync(holder)
    for path, (before, after) in sorted(changes.items()):
        if (now := entry_at(workspace, path)) == after:
            continue
        if after is None or now != (None if _must_go(before, after) else before):
            passed_over.add(path)
            continue
        try:
            with holder_of(workspace, path) as (holder, name):
                _put(holder, name, after, kept)
                os.fsync(holder)
        except (FileNotFoundError, NotADirectoryError):
            passed_over.add(path)
    return passed_over


def _must_go(before: TreeEntry | None, after: TreeEntry | None) -> bool:
    """Anything else is replaced in one step."""
    return before is None or after is None or "folder" in (before.kind, after.kind)


def _put(holder: int, name: str, entry: TreeEntry, kept: Path) -> None:
    if entry.kind == "folder":
        os.mkdir(name, entry.folder_mode, dir_fd=holder)
        return
    if entry.kind == "link":
        os.symlink(entry.content, _DRAFT, dir_fd=holder)
    else:
        draft = os.open(_DRAFT, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=holder)
        with os.fdopen(draft, "wb") as file, (kept / entry.content).open("rb") as source:
            shutil.copyfileobj(source, file)
            file.flush()
            with suppress(FileNotFoundError):
                copy_owner(os.lstat(name, dir_fd=holder), draft)
            os.fchmod(draft, entry.mode)
            os.fsync(draft)
    os.rename(_DRAFT, name, src_dir_fd=holder, dst_dir_fd=holder)


def _flush(folder: Path) -> None:
    with holder_of(folder, "") as (holder, _):
        os.fsync(holder)
