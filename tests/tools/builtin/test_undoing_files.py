import asyncio
import errno
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sayso import ToolContext, ToolError
from sayso.redaction import Redactor
from sayso_tools.builtin.files import FILE_TOOLS
from sayso_tools.contract import StaleApproval

TOOLS = {tool.name: tool for tool in FILE_TOOLS}
CODECS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"]
SECRET = 'pä"ss-0123456789'


class Change:
    """A call that has been made."""

    def __init__(self, root, path="a.txt", legacy="windows-1252", **arguments):
        self.tool = TOOLS["write_file" if "content" in arguments else "edit_file"]
        self.arguments = self.tool.validate({"path": path, **arguments})
        self.where = {"workspace": root, "_legacy_encoding": legacy}
        self.kept = asyncio.run(self.tool.run(self.arguments, self.context())).for_undo

    def context(self, **more):
        return ToolContext(requester="U0", channel="C0", idempotency_key="k", **self.where, **more)

    def undo(self, **more):
        return asyncio.run(self.tool.undo.run(self.arguments, self.kept, self.context(**more)))

    def preview(self):
        return asyncio.run(self.tool.undo.preview(self.arguments, self.kept, self.context()))


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "work/a.txt"
    path.parent.mkdir()
    path.write_text("one\ntwo\nthree\n")
    return path


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("arguments", [{"old": "two", "new": "2\n2"}, {"content": "日本\nthree"}])
def test_undo_restores_the_bytes_and_the_mode(file, codec, arguments):
    file.write_bytes(earlier := "café one\r\ntwo\nthree\rfour".encode(codec))
    file.chmod(0o750)
    change = Change(file.parent, **arguments)
    assert file.read_bytes() != earlier
    assert change.undo() == f"Restored a.txt ({len(earlier)} bytes)."
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (earlier, 0o750)


LINES = st.lists(st.sampled_from(["a\n", "b\r\n", "\n", "é", "\\", "long line\n"])).map("".join)


@settings(deadline=None)
@given(st.binary() | st.builds(str.encode, LINES, st.sampled_from(CODECS)), LINES, st.booleans())
@example("日本語の文章です。\n".encode("cp932") * 9 + b"\x87\x90\n", "a\n", True)
@example(b"\xff\xfe\0\0" + b"\0\xd8\0\0" + b"\0\xdc\0\0", "a\n", False)
def test_any_file_comes_back_from_what_can_be_stored(earlier, content, is_japanese):
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "a.txt")).write_bytes(earlier)
        change = Change(file.parent, legacy="cp932" if is_japanese else "cp1252", content=content)
        assert Redactor([]).text(change.kept) == change.kept
        change.undo()
        assert file.read_bytes() == earlier


def test_undo_removes_a_new_file_and_the_empty_folders_that_came_with_it(file):
    root = file.parent
    (root / "old").mkdir()
    first = Change(root, "old/new/deep/b.txt", content="hello\n")
    second = Change(root, "used/c.txt", content="")
    (root / "used/theirs.txt").touch()
    assert "+++ /dev/null" in first.preview().diff and "-hello" in first.preview().diff
    assert first.undo() == "Removed old/new/deep/b.txt."
    second.undo()
    assert {path.name for path in root.rglob("*")} == {"a.txt", "old", "used", "theirs.txt"}


@pytest.mark.parametrize("is_new", [False, True])
@pytest.mark.parametrize("meddle", [lambda f: f.write_text("theirs"), lambda f: f.chmod(0o700)])
def test_a_file_that_has_changed_since_is_left_alone(file, meddle, is_new):
    if is_new:
        file.unlink()
    change = Change(file.parent, content="ours")
    meddle(file)
    theirs = file.read_bytes()
    for step in (change.preview, change.undo):
        with pytest.raises(ToolError, match="has changed since"):
            step()
    assert file.read_bytes() == theirs


def test_a_file_that_has_gone_is_not_brought_back(file):
    change = Change(file.parent, content="ours")
    file.unlink()
    with pytest.raises(ToolError, match="removed since"):
        change.undo()
    assert not file.exists()


@pytest.mark.parametrize(("twin", "why"), [("../b.txt", "outside"), ("b.txt", "has changed")])
def test_undo_follows_no_new_link(file, twin, why):
    change = Change(file.parent, content="ours")
    file.rename(file.parent / twin)
    file.symlink_to(twin)
    with pytest.raises(ToolError, match=why):
        change.undo()
    assert file.read_text() == "ours"


def test_changes_are_undone_latest_first_and_once(file):
    first, second = (Change(file.parent, old=old, new="x") for old in ("one", "two"))
    with pytest.raises(ToolError, match="has changed since"):
        first.undo()
    second.undo()
    first.undo()
    with pytest.raises(ToolError, match="has changed since"):
        first.undo()
    assert file.read_text() == "one\ntwo\nthree\n"


def test_the_preview_shows_the_way_back_and_binds_the_approval(file):
    change = Change(file.parent, old="two", new="2")
    preview = change.preview()
    assert "-2\n+two\n" in preview.diff
    with pytest.raises(StaleApproval):
        change.undo(approved_basis="another")
    assert "two" not in file.read_text()
    change.undo(approved_basis=preview.basis)
    assert "two" in file.read_text()


@pytest.mark.parametrize("kept", [None, "", "Changed a.txt (4 bytes).", "[]"])
def test_without_a_record_undo_refuses(file, kept):
    change = Change(file.parent, content="ours")
    change.kept = kept
    with pytest.raises(ToolError, match="no record"):
        change.undo()


def test_a_full_disk_changes_nothing(file, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left")

    change = Change(file.parent, content="ours")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ToolError, match="No space left"):
        change.undo()
    assert [path.read_text() for path in file.parent.iterdir()] == ["ours"]


def test_only_the_lines_that_went_are_kept(file):
    middle = f"token = {SECRET}\n" + "".join(f"line {n}\n" for n in range(200_000))
    file.write_text(earlier := f"first\n{middle}last\n")
    change = Change(file.parent, content=f"1st\n{middle}end\n")
    assert len(change.kept) < 300 and Redactor([SECRET]).text(change.kept) == change.kept
    change.undo()
    assert file.read_text() == earlier


@pytest.mark.parametrize("codec", CODECS)
def test_the_redactor_sees_a_secret_of_which_only_a_part_was_changed(file, codec):
    file.write_bytes(f"user = ana\ntoken = {SECRET}\n".encode(codec))
    kept = Change(file.parent, old="3456", new="x").kept
    assert "token = [redacted]" in Redactor([SECRET]).text(kept)


def test_a_file_that_has_grown_too_large_to_change_offers_no_undo(file):
    assert Change(file.parent, content="x" * 4_000_001).kept == ""
