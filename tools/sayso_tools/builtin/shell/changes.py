"""What a thread has changed in its copy, and whether that still fits the workspace."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sayso_tools.builtin.shell.copies import ThreadCopy, is_of_git
from sayso_tools.builtin.shell.ignored import ignored_among
from sayso_tools.builtin.shell.sandbox import Sandbox
from sayso_tools.builtin.shell.trees import TreeEntry, entry_at, folders_above
from sayso_tools.contract import ToolError
from sayso_tools.support.fingerprints import digest
from sayso_tools.support.words import some_of

MOST_FILES = 1_000

_MOST_LINKS = 40
_NAMED = 10
_FOLDER = TreeEntry("folder")
_AFTER_A_CLASH = (
    "Take back your changes to those to apply the rest, or have people start again in a new "
    "thread (in a DM, with `!new`)."
)


class PathChange(NamedTuple):
    before: TreeEntry | None
    after: TreeEntry | None

    @property
    def is_of_folder(self) -> bool:
        return {*self} == {None, _FOLDER}


PathChanges = dict[str, PathChange]


@dataclass(frozen=True)
class ChangeSet:
    changes: PathChanges
    left_out: str = ""
    """In words."""

    @property
    def files(self) -> list[str]:
        return [path for path, change in self.changes.items() if not change.is_of_folder]

    def basis(self, workspace: Path) -> str:
        sides = {
            path: [side and (side.kind, side.content, side.mode) for side in change]
            for path, change in self.changes.items()
        }
        return digest(str(workspace), sides)


def pending(copy: ThreadCopy, sandbox: Sandbox) -> ChangeSet:
    """Raises ToolError if there is nothing to apply, or it cannot be applied."""
    baseline = copy.baseline()
    changes: PathChanges = {}
    for path in sorted({*baseline.entries, *copy.open_up()}):
        if not is_of_git(path):
            change = PathChange(baseline.entries.get(path), entry_at(copy.tree, path))
            changes |= {path: change} if change.before != change.after else {}
    # A folder comes and goes with what it holds.
    ignored = ignored_among(ChangeSet(changes).files, copy.tree, baseline.repositories, sandbox)
    changes = {path: change for path, change in changes.items() if path not in ignored}
    unsafe = _take_out_unsafe(copy.workspace, changes)
    reasons = {"ignored by the repository": ignored, "links that lead out, or pipes": unsafe}
    left_out = "\n".join(f"Left out, as {why}: {listed(x)}." for why, x in reasons.items() if x)
    found = ChangeSet(fitted(copy.workspace, changes, _AFTER_A_CLASH), left_out)
    if not found.files:
        raise ToolError(f"The copy has no changes to apply.\n{left_out}".strip())
    if len(found.files) > MOST_FILES:
        raise ToolError(
            f"{len(found.files):,} files have changed, and one card takes {MOST_FILES:,}. "
            "Remove those that are not wanted, or name them in .gitignore."
        )
    for path in found.files:  # Replacing a file would ignore its own permissions.
        before = found.changes[path].before
        if before and before.kind == "file" and not os.access(copy.workspace / path, os.W_OK):
            raise ToolError(f"{shown(path)} is read-only in the workspace.")
    return found


def fitted(workspace: Path, changes: PathChanges, advice: str) -> PathChanges:
    """Without what is so already. Raises ToolError if the workspace has gone another way."""
    now = {path: entry_at(workspace, path) for path in changes}
    kept: PathChanges = {}
    clashes, holders = set[str](), set[str]()
    for path, change in sorted(changes.items(), reverse=True):  # A folder after what it holds.
        if now[path] == change.after or (change.is_of_folder and path not in holders):
            continue
        if now[path] != change.before:
            clashes.add(path)
        elif change.before == _FOLDER and any(
            f"{path}/{each.name}" not in kept for each in (workspace / path).iterdir()
        ):
            if change.after is None:
                continue
            clashes.add(path)
        kept[path] = PathChange(now[path], change.after)
        holders.update(folders_above(path))
    clashes |= {path for path in holders - {*kept} if entry_at(workspace, path) != _FOLDER}
    if clashes:
        raise ToolError(
            f"I changed nothing, because the workspace has changed meanwhile: {listed(clashes)}. "
            f"{advice}".strip()
        )
    return dict(sorted(kept.items()))


def shown(name: str) -> str:
    return name if name.isprintable() else ascii(name)


def listed(paths: Collection[str]) -> str:
    return some_of([*map(shown, sorted(paths))], _NAMED)


def _take_out_unsafe(workspace: Path, changes: PathChanges) -> set[str]:
    """Special files, links that lead out before or after, and what would stand in their place."""
    unsafe = {
        path
        for path, (before, after) in changes.items()
        if (after and after.kind == "special")
        or (before and before.kind == "link" and _leads_out(workspace, path, {}))
    }
    while True:  # Leaving one link out can change where another leads.
        for path in [*changes]:
            if not unsafe.isdisjoint([path, *folders_above(path)]):
                del changes[path]
        links = (path for path, (_, after) in changes.items() if after and after.kind == "link")
        if not (more := {path for path in links if _leads_out(workspace, path, changes)}):
            return unsafe
        unsafe |= more


def _leads_out(workspace: Path, path: str, changes: Mapping[str, PathChange]) -> bool:
    """Or into .git, or in circles, in the workspace as it would be after `changes`."""
    reached: list[str] = []
    ahead, links = path.split("/"), 0
    while ahead:
        name = ahead.pop(0)
        if is_of_git(name) or (name == ".." and not reached):
            return True
        if name == "..":
            reached.pop()
        elif name not in ("", "."):
            here = "/".join([*reached, name])
            entry = changes[here].after if here in changes else entry_at(workspace, here)
            if not (entry and entry.kind == "link"):
                reached.append(name)
            elif entry.content.startswith("/") or (links := links + 1) > _MOST_LINKS:
                return True
            else:
                ahead[:0] = entry.content.split("/")
    return False
