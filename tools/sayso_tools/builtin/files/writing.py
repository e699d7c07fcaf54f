"""write_file, edit_file and their undo. A preview and its run work out the same change."""

import hashlib
import io
import os
import threading
from dataclasses import dataclass, replace
from pathlib import Path

from sayso_tools.builtin.files.atomic import missing_folders, remove_file, replace_file
from sayso_tools.builtin.files.diffs import unified_diff
from sayso_tools.builtin.files.way_back import WayBack, pieces_of
from sayso_tools.builtin.files.workspace import Workspace, disk_errors
from sayso_tools.contract import (
    REDACTED,
    Arguments,
    Output,
    Preview,
    StaleApproval,
    ToolContext,
    ToolError,
    Undoing,
)
from sayso_tools.support.calling import in_own_thread
from sayso_tools.support.encodings import Encoding, decode_text, mark_damage
from sayso_tools.support.fingerprints import digest

LARGEST_FILE_BYTES = 4_000_000

# Two threads' edits of one file must not both start from the same bytes.
one_change_at_a_time = threading.Lock()


@dataclass(frozen=True)
class _Target:
    """A file as it is before a change."""

    place: Path
    name: str
    data: bytes | None
    text: str = ""
    encoding: Encoding | None = None
    """None unless the file exists and is text."""
    mode: int = 0

    @property
    def basis(self) -> str:
        content = None if self.data is None else hashlib.sha256(self.data).hexdigest()
        return digest(str(self.place), content)


def write_file(path: str, content: str, ctx: ToolContext) -> Output:
    """Create a text file in the workspace, with any missing folders, or replace all of one.

    Args:
        path: The file, relative to the workspace root.
        content: The file's whole new text.
    """
    with one_change_at_a_time, disk_errors(path):
        target = _load_as_approved(path, ctx)
        return _save(target, *_rewritten(target, content))


def edit_file(path: str, old: str, new: str, ctx: ToolContext) -> Output:
    """Replace one passage of a text file in the workspace.

    Args:
        path: The file, relative to the workspace root.
        old: The exact text to replace. It must occur once, so include enough of its surroundings.
        new: The text to put in its place.
    """
    with one_change_at_a_time, disk_errors(path):
        target = _load_as_approved(path, ctx)
        return _save(target, *_edited(target, old, new))


def describe_write(path: str, *others: object) -> str:
    target = _described(path, others)
    if target.data is None:
        return f"Create {target.name}"
    return f"Change {target.name}" if target.encoding else f"Replace the binary file {target.name}"


def describe_edit(path: str, *others: object) -> str:
    return f"Change {_described(path, others).name}"


def _described(path: str, others: tuple[object, ...]) -> _Target:
    """The context comes last. The rest go unnamed, since the line does not stand for them."""
    ctx = others[-1]
    assert isinstance(ctx, ToolContext)
    return _load(path, ctx)


def preview_write(path: str, content: str, ctx: ToolContext) -> Preview:
    target = _load(path, ctx)
    return _preview(target, _rewritten(target, content)[0])


def preview_edit(path: str, old: str, new: str, ctx: ToolContext) -> Preview:
    target = _load(path, ctx)
    return _preview(target, _edited(target, old, new)[0])


def _undo(arguments: Arguments, for_undo: str | None, ctx: ToolContext) -> str:
    path, way_back = arguments["path"], WayBack.read(for_undo)
    with one_change_at_a_time, disk_errors(path):
        target = _load(path, ctx)
        earlier = _earlier(target, way_back)
        _check_approved(target, ctx)
        if earlier is None:
            remove_file(target.place, way_back.new_folders)
            return f"Removed {target.name}."
        replace_file(target.place, earlier)
        return f"Restored {target.name} ({len(earlier):,} bytes)."


def _preview_undo(arguments: Arguments, for_undo: str | None, ctx: ToolContext) -> Preview:
    target = _load(arguments["path"], ctx)
    if (earlier := _earlier(target, WayBack.read(for_undo))) is None:
        return _preview(target, None)
    text, _ = decode_text(earlier, ctx._legacy_encoding) or ("(binary data)\n", None)
    return _preview(target, text)


UNDOING = Undoing(
    run=lambda *given: in_own_thread(lambda: _undo(*given)),
    preview=lambda *given: in_own_thread(lambda: _preview_undo(*given)),
)


def _earlier(target: _Target, way_back: WayBack) -> bytes | None:
    if target.data is None:
        raise ToolError(f"{target.name} has been moved or removed since.")
    if (target.basis, target.mode) != (way_back.basis, way_back.mode):
        raise ToolError(f"{target.name} has changed since, so I left it as it is.")
    return way_back.applied_to(target.data)


def _load_as_approved(path: str, ctx: ToolContext) -> _Target:
    target = _load(path, ctx)
    _check_approved(target, ctx)
    return target


def _check_approved(target: _Target, ctx: ToolContext) -> None:
    if ctx.approved_basis not in ("", target.basis):
        raise StaleApproval("The file changed after the card showed it.")


def _load(path: str, ctx: ToolContext) -> _Target:
    workspace = Workspace.of(ctx)
    with disk_errors(path):
        place = workspace.locate(path)
        name = workspace.name_of(place)
        if path.endswith("/"):
            raise ToolError(f"{path} names a folder, not a file.")
        if ".git" in name.lower().split("/"):
            raise ToolError("Files in .git cannot be changed: Git runs commands that they name.")
        try:
            with workspace.open(place) as file:
                data, mode = file.read(LARGEST_FILE_BYTES + 1), os.fstat(file.fileno()).st_mode
        except FileNotFoundError:
            return _Target(place, name, data=None)
    if len(data) > LARGEST_FILE_BYTES:
        raise ToolError(f"{name} is too large to change: over {LARGEST_FILE_BYTES:,} bytes.")
    if not os.access(place, os.W_OK):  # Replacing a file would ignore its own permissions.
        raise ToolError(f"{name} is read-only.")
    text, encoding = decode_text(data, ctx._legacy_encoding) or ("", None)
    return _Target(place, name, data, text, encoding, mode)


def _rewritten(target: _Target, content: str) -> tuple[str, Encoding]:
    """The model never sees a file's encoding or line ends, so a rewrite keeps them for it."""
    if target.encoding is None:
        return content, Encoding()
    if content.count(REDACTED) > target.text.count(REDACTED):
        raise ToolError(
            f"{REDACTED} stands for a secret, which this would overwrite. "
            "Use edit_file on the lines around it."
        )
    if _uses_crlf(target.text):
        content = _with_lf(content).replace("\n", "\r\n")
    return content, target.encoding if target.encoding.can_hold(content) else Encoding()


def _edited(target: _Target, old: str, new: str) -> tuple[str, Encoding]:
    if target.data is None:
        raise ToolError(f"{target.name} does not exist. write_file creates files.")
    if target.encoding is None:
        raise ToolError(f"{target.name} is a binary file, and cannot be edited.")
    text, old, new = _with_lf(target.text), _with_lf(old), _with_lf(new)
    if not old or old == new:
        raise ToolError("old must not be empty, and new must differ from it.")
    start = text.find(old)
    if start < 0:
        raise ToolError(f"old is not in {target.name}. Read the file and copy the text exactly.")
    if text.find(old, start + 1) >= 0:
        raise ToolError(f"old occurs more than once in {target.name}. Include more text around it.")
    if not target.encoding.can_hold(new):
        raise ToolError(
            f"{target.name} is saved as {target.encoding.codec}, which cannot hold new."
        )
    if _uses_crlf(target.text):
        new = new.replace("\n", "\r\n")
    # Splicing the original leaves every other line's ending alone, even in a mixed file.
    begin, end = (_offset_in(target.text, text[:index]) for index in (start, start + len(old)))
    return target.text[:begin] + new + target.text[end:], target.encoding


def _offset_in(original: str, prefix_with_lf: str) -> int:
    *whole_lines, last_line = prefix_with_lf.split("\n")
    original_lines = io.StringIO(original, newline="").readlines()
    return sum(map(len, original_lines[: len(whole_lines)])) + len(last_line)


def _with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _uses_crlf(text: str) -> bool:
    return 2 * text.count("\r\n") > text.count("\n")


def _save(target: _Target, text: str, encoding: Encoding) -> Output:
    data = encoding.encode(text)
    new_folders = len(missing_folders(target.place))
    codec, pieces = "", None
    if target.data is not None:
        codec, pieces = pieces_of(target.data, target.encoding, data)
    mode = replace_file(target.place, data)
    way_back = WayBack(replace(target, data=data).basis, mode, new_folders, codec, pieces)
    return Output(
        f"{'Created' if target.data is None else 'Changed'} {target.name} ({len(data):,} bytes).",
        for_undo=way_back.stored if len(data) <= LARGEST_FILE_BYTES else "",
    )


def _preview(target: _Target, text: str | None) -> Preview:
    """With no text, the file is to be removed."""
    source = "/dev/null" if target.data is None else f"a/{target.name}"
    result = "/dev/null" if text is None else f"b/{target.name}"
    diff = unified_diff(_with_lf(target.text), _with_lf(text or ""), source, result)
    return Preview(mark_damage(diff), target.basis)
