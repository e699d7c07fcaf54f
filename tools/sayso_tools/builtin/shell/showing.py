"""A set of changes as its card shows it: a line for each file, and then the diffs."""

import hashlib
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

from sayso_tools.builtin.files.diffs import unified_diff
from sayso_tools.builtin.files.writing import LARGEST_FILE_BYTES
from sayso_tools.builtin.shell.changes import ChangeSet, PathChange, shown
from sayso_tools.builtin.shell.trees import TreeEntry
from sayso_tools.contract import REDACTED, ToolError
from sayso_tools.support.encodings import decode_text, mark_damage

FileOpener = Callable[[str, TreeEntry], BinaryIO]

_LONGEST_DIFF = 1_000_000
_USUAL_MODE = 0o644


class _Content(NamedTuple):
    text: str | None = ""
    """None if it cannot be shown."""
    codec: str = ""
    summary: str = ""


def whole_diff(found: ChangeSet, before: FileOpener, after: FileOpener, legacy: str) -> str:
    lines, diffs, room = [], [], _LONGEST_DIFF
    for path in found.files:
        change, name = found.changes[path], shown(path)
        old = _content(path, change.before, before, legacy)
        new = _content(path, change.after, after, legacy)
        verb = "Create" if change.before is None else "Change" if change.after else "Delete"
        remarks = "; ".join(_remarks(change, old, new))
        lines.append(f"{verb} {name} ({remarks})" if remarks else f"{verb} {name}")
        if new.text is not None:
            source = f"a/{name}" if old.codec else "/dev/null"
            result = f"b/{name}" if new.codec else "/dev/null"
            diffs.append(mark_damage(unified_diff(old.text or "", new.text, source, result)))
            if (room := room - len(diffs[-1])) < 0:
                raise ToolError(
                    f"The diff is over {_LONGEST_DIFF:,} characters, too long for one card. "
                    "Apply fewer changes at a time."
                )
    return "\n\n".join(filter(None, ["\n".join(lines), found.left_out, "".join(diffs)]))


def _content(path: str, entry: TreeEntry | None, opener: FileOpener, legacy: str) -> _Content:
    if entry is None:
        return _Content()
    if entry.kind != "file":
        link = f"a link to {shown(entry.content)}"
        return _Content(summary=link if entry.kind == "link" else "a folder")
    with opener(path, entry) as file:
        data, size = file.read(LARGEST_FILE_BYTES + 1), file.seek(0, 2)
    facts = f"{size:,} bytes, SHA-256 {entry.content[:12]}"
    if size > LARGEST_FILE_BYTES:
        return _Content(None, summary=f"a file too large to show, {facts}")
    if hashlib.sha256(data).hexdigest() != entry.content:
        raise ToolError(f"{shown(path)} is changing just now. Try again.")
    if (decoded := decode_text(data, legacy)) is None:
        return _Content(None, summary=f"a binary file, {facts}")
    text, encoding = decoded
    return _Content(text, encoding.codec + (" with a BOM" if encoding.bom else ""))


def _remarks(change: PathChange, old: _Content, new: _Content) -> Iterator[str]:
    """All that a diff does not show."""
    before, after = change
    if before and after and (old.summary or new.summary) and before.content != after.content:
        yield f"was {old.summary or 'a text file'}; becomes {new.summary or 'a text file'}"
    elif summary := old.summary or new.summary:
        yield summary
    if after and after.kind == "file":
        if before and before.kind == "file" and before.mode != after.mode:
            yield f"mode {before.mode:o} becomes {after.mode:o}"
        elif not (before and before.kind == "file") and after.mode != _USUAL_MODE:
            yield f"mode {after.mode:o}"
    if new.codec and new.codec != (old.codec or "utf-8"):
        yield f"saved as {new.codec}"
    if old.text and new.text and new.text.count(REDACTED) > old.text.count(REDACTED):
        yield f"it writes the very word {REDACTED}, perhaps over a secret"
