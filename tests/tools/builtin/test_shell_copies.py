"""A thread's copy: who sees it, whose turn it is, and how long it lasts."""

import asyncio
import os

import pytest

from sayso import ToolError
from sayso_tools.builtin.shell import copies
from sayso_tools.contract import StaleApproval
from tests.support.process import eventually
from tests.support.shell import ShellThread, contents, needs_bubblewrap, write

pytestmark = needs_bubblewrap

NOTE = "[This was in the thread's copy of the workspace.]"
EDIT = {"path": "a.txt", "old": "one", "new": "two"}


@pytest.fixture
def thread(tmp_path):
    write(tmp_path, {"workspace/a.txt": "one\n"})
    return ShellThread(tmp_path)


async def swept(tmp_path):
    """Age every copy, and let another thread's command find them."""
    locks = [*tmp_path.glob("team/sayso-copies/*/*/lock")]
    for lock in locks:
        os.utime(lock, (0, 0))
    await ShellThread(tmp_path, "sweeper").says("true")
    await eventually(lambda: len([*tmp_path.glob("team/sayso-copies/*/*/")]) == 1)


async def test_only_its_own_thread_sees_a_copy(thread, tmp_path):
    earlier, other = contents(thread.workspace), ShellThread(tmp_path, "other")
    await thread.says("echo new >b.txt")
    assert await thread.use("edit_file", "describe", **EDIT) == "Change a.txt in this thread's copy"
    assert (await thread.use("edit_file", **EDIT)).text.endswith(NOTE)
    await thread.use("write_file", path="d/c.txt", content="c")
    assert await thread.says("echo >>d/c.txt; cat a.txt") == "two"
    assert await thread.use("grep", pattern="new") == f"b.txt:1: new\n{NOTE}"
    assert await other.use("list_files") == "a.txt"
    assert await other.says("cat *") == "one"
    assert contents(thread.workspace) == earlier


async def test_a_link_leads_neither_the_copying_nor_the_file_tools_out(thread, tmp_path):
    write(tmp_path, {"outside/secret.txt": "classified"})
    (thread.workspace / "out").symlink_to(tmp_path / "outside")
    os.mkfifo(thread.workspace / "pipe")
    assert await thread.says("ls; ln -s ../base.json up") == "a.txt\nout"
    for path in ("out/secret.txt", "up"):
        with pytest.raises(ToolError, match="outside the workspace"):
            await thread.use("read_file", path=path)
    assert "secret.txt" not in str(contents(thread.folder).keys())


async def test_a_copy_that_was_cut_off_is_never_used(thread, monkeypatch):
    def crash(*_):
        raise RuntimeError

    with monkeypatch.context() as patch:
        patch.setattr(copies.Baseline, "save", crash)
        patch.setattr(copies, "remove_tree", lambda _: None)
        with pytest.raises(RuntimeError):
            await thread.sh("true")
    assert await thread.use("read_file", path="a.txt") == "one\n"
    assert await thread.says("ls") == "a.txt"


async def test_the_calls_of_one_reply_take_turns_in_order(thread):
    commands = [thread.sh(f"echo -n '({n}' >>log; sync log; echo -n ')' >>log") for n in range(4)]
    *_, read = await asyncio.gather(*commands, thread.use("read_file", path="log"))
    assert read == f"(0)(1)(2)(3)\n{NOTE}"


async def test_a_retry_gets_the_first_result(thread):
    first = await thread.sh("echo more >>a.txt; cat a.txt", key="same")
    assert await thread.sh("echo more >>a.txt; cat a.txt", key="same") == first
    assert await thread.says("cat a.txt") == "one\nmore"


async def test_a_card_holds_only_for_the_side_that_it_showed(thread, tmp_path):
    card = await thread.use("edit_file", "preview", **EDIT)
    await thread.says("true")
    with pytest.raises(StaleApproval, match="has since got its own copy"):
        await thread.use("edit_file", basis=card.basis, **EDIT)
    card = await thread.use("edit_file", "preview", **EDIT)
    await swept(tmp_path)
    with pytest.raises(StaleApproval, match="has since been removed"):
        await thread.use("edit_file", basis=card.basis, **EDIT)
    assert (thread.workspace / "a.txt").read_text() == "one\n"


async def test_a_change_is_undone_where_it_was_made(thread, tmp_path):
    real = await thread.use("edit_file", **EDIT)
    await thread.says("true")
    again = {"path": "a.txt", "old": "two", "new": "three"}
    card = await thread.use("edit_file", "preview", **again)
    copied = await thread.use("edit_file", basis=card.basis, **again)
    card = await thread.undo("edit_file", copied, "preview", **again)
    await thread.undo("edit_file", copied, basis=card.basis, **again)
    await thread.undo("edit_file", real, **EDIT)
    assert await thread.says("cat a.txt") == "two"
    assert (thread.workspace / "a.txt").read_text() == "one\n"
    await swept(tmp_path)
    with pytest.raises(ToolError, match="has since been removed"):
        await thread.undo("edit_file", copied, **again)


async def test_an_old_copy_is_swept_whatever_a_command_left_in_it(thread, tmp_path):
    await thread.says(f"mkdir -p a/b; ln -s {thread.workspace} a/link; chmod 0 a/b a")
    await swept(tmp_path)
    assert (await thread.sh("ls")).startswith("a.txt\n[This thread now works in a fresh copy")


async def test_copies_are_not_kept_in_the_workspace(tmp_path):
    thread = ShellThread(tmp_path, copies="../workspace/copies")
    with pytest.raises(ToolError, match="inside the workspace"):
        await thread.sh("true")
    assert contents(thread.workspace) == {}
