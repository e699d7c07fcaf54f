import errno
import os
from itertools import count

import pytest

from sayso import ToolError
from sayso_tools.builtin.shell import applying, changes
from sayso_tools.contract import StaleApproval
from tests.support.shell import ShellThread, commit_all, contents, git, needs_bubblewrap, write

pytestmark = needs_bubblewrap

FILES = {
    "a.txt": "one\n",
    "run.sh": "true\n",
    "logo.bin": b"\0\1\2\0" * 9,
    "old/deep/gone.txt": "bye\n",
    "was_file": "x\n",
    "was_folder/x": "x\n",
}
EVERY_KIND = """
echo two >a.txt; chmod +x run.sh; head -c 9 /dev/zero >logo.bin; rm -r old was_*
mkdir -p new/deep was_file; echo hi >new/deep/b.txt; touch was_file/empty; echo y >was_folder
ln -s ../a.txt new/link
"""


class Crash(Exception):
    """Nothing catches it, so it leaves the disk as a killed process would."""


@pytest.fixture
def thread(tmp_path):
    write(tmp_path / "workspace", FILES)
    return ShellThread(tmp_path)


def copy_of(thread):
    return next(thread.folder.glob("*/*/*/copy/tree"))


async def test_every_kind_of_change_is_shown_applied_and_undone(thread):
    earlier = contents(thread.workspace)
    await thread.says(EVERY_KIND)
    card = (await thread.card()).diff
    for words in [
        "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-one\n+two\n",
        "Change run.sh (mode 644 becomes 755)",
        "Change logo.bin (was a binary file, 36 bytes",
        "Delete old/deep/gone.txt\n",
        "-bye\n",
        "Create new/link (a link to ../a.txt)",
        "Create was_file/empty\n",
        "Change was_folder (was a folder; becomes a text file)",
    ]:
        assert words in card
    assert contents(thread.workspace) == earlier
    applied = await thread.apply()
    assert contents(thread.workspace) == contents(copy_of(thread))
    with pytest.raises(ToolError, match="no changes"):
        await thread.card()
    way_back = await thread.undo("apply_changes", applied, "preview")
    assert "-two\n+one\n" in way_back.diff
    await thread.undo("apply_changes", applied, basis=way_back.basis)
    assert contents(thread.workspace) == earlier
    assert (await thread.card()).diff == card  # The copy keeps them.


async def test_a_second_card_shows_only_what_is_new(thread):
    await thread.says("echo two >a.txt")
    first = await thread.apply()
    await thread.says("echo three >a.txt")
    write(thread.workspace, {"run.sh": "theirs\n"})
    assert (await thread.card()).diff.endswith("@@ -1 +1 @@\n-two\n+three\n")
    await thread.apply()
    assert (thread.workspace / "run.sh").read_text() == "theirs\n"
    with pytest.raises(ToolError, match=r"changed meanwhile: a\.txt"):
        await thread.undo("apply_changes", first)


@pytest.mark.parametrize("theirs", ["a.txt", "new/deep/b.txt", "was_folder/more", "new"])
async def test_nothing_is_applied_if_those_files_have_changed(thread, theirs):
    await thread.says(EVERY_KIND)
    card = await thread.card()
    write(thread.workspace, {theirs: "theirs\n"})
    earlier = contents(thread.workspace)
    with pytest.raises(ToolError, match="changed meanwhile"):
        await thread.use("apply_changes", basis=card.basis)
    assert contents(thread.workspace) == earlier


@pytest.mark.parametrize("more", ["echo 3 >a.txt", "chmod +x a.txt", "touch b.txt"])
async def test_nothing_is_applied_if_the_copy_has_changed_since_the_card(thread, more):
    await thread.says("echo 2 >a.txt")
    card = await thread.card()
    await thread.says(more)
    with pytest.raises(StaleApproval):
        await thread.use("apply_changes", basis=card.basis)
    assert (thread.workspace / "a.txt").read_text() == "one\n"


async def test_it_never_writes_through_a_link(thread, tmp_path):
    await thread.says("echo new >old/deep/new.txt")
    card = await thread.card()
    (thread.workspace / "old").rename(tmp_path / "outside")
    (thread.workspace / "old").symlink_to(tmp_path / "outside")
    with pytest.raises(ToolError, match="changed meanwhile: old"):
        await thread.use("apply_changes", basis=card.basis)
    assert not (tmp_path / "outside/deep/new.txt").exists()


async def test_git_and_links_that_lead_out_are_left_alone(thread, tmp_path):
    write(tmp_path, {"outside/a": "theirs", "workspace/old/.git/config": "theirs"})
    for name in ("out", "out2"):
        (thread.workspace / name).symlink_to(tmp_path / "outside")
    commit = "git init -q; git add a.txt; git commit -qm One; mkdir -p b/.GiT; touch b/.GiT/hook"
    links = "ln -s /usr abs; ln -s .. up; ln -s . dot; ln -s dot/.. via; ln -s out/a on"
    await thread.says(f"{commit}; {links}; ln -s .git g; rm -r out out2 old; mkdir out; >out/a")
    await thread.says("mkfifo pipe; chmod 4755 run.sh")
    earlier = contents(thread.workspace)
    applied = await thread.apply()
    assert "lead out, or pipes: abs, g, on, out, out2, pipe, up, via." in applied.text
    del earlier["old/deep"], earlier["old/deep/gone.txt"]
    assert contents(thread.workspace) == {**earlier, "dot": ".", "run.sh": (0o100755, b"true\n")}
    assert (tmp_path / "outside/a").read_text() == "theirs"


@pytest.mark.parametrize("top", [".", "repo"])
async def test_what_the_repository_ignores_is_left_out(thread, top):
    repository = thread.workspace / top
    write(repository, {".gitignore": "*.log\nbuild/\n", "kept.log": "1\n", "build/old": "1\n"})
    commit_all(repository)
    git(repository, "add", "--force", "kept.log")
    await thread.says(
        f"cd {top}; rm -r build; mkdir d; echo 2 | tee kept.log d/a.log ':(b' $'\\xff'"
    )
    applied = await thread.apply()
    assert "ignored by the repository" in applied.text
    assert (repository / "kept.log").read_text() == (repository / ":(b").read_text() == "2\n"
    assert (repository / "build/old").exists() and not (repository / "d").exists()
    assert (repository / os.fsdecode(b"\xff")).exists()


async def test_the_copys_git_config_runs_nothing_outside(thread, tmp_path):
    commit_all(thread.workspace)
    await thread.says(f"git config core.fsmonitor 'touch {tmp_path}/ran'; echo two >a.txt")
    await thread.apply()
    assert not (tmp_path / "ran").exists()
    assert "fsmonitor" not in (thread.workspace / ".git/config").read_text()


async def test_ignore_rules_count_without_a_repository(thread):
    await thread.says("echo '*.log' >.gitignore; touch a.log")
    assert (await thread.apply()).text.startswith("Applied the changes to .gitignore in")


async def test_the_card_hides_no_line_ending_and_no_name_forges_a_line(thread):
    await thread.says("printf 'one\\r\\n' >a.txt; touch $'x\\nDelete y'; echo [redacted] >run.sh")
    card = (await thread.card()).diff
    assert "-one\n+one\r\n" in card and "Create 'x\\nDelete y'" in card
    assert "perhaps over a secret" in card


async def test_too_much_for_one_card_is_refused(thread, monkeypatch):
    await thread.says("seq 200000 >long.txt")
    with pytest.raises(ToolError, match="too long for one card"):
        await thread.card()
    await thread.says(f"rm long.txt; touch {{0..{changes.MOST_FILES}}}")
    with pytest.raises(ToolError, match="1,001 files have changed"):
        await thread.card()


def fail_once(patch, step, error):
    """Every change to the workspace is followed by an fsync."""
    steps, fsync = count(), os.fsync

    def failing(descriptor):
        if next(steps) == step:
            raise error
        fsync(descriptor)

    patch.setattr(applying.os, "fsync", failing)


@pytest.mark.slow
@pytest.mark.parametrize("error", [Crash(), OSError(errno.ENOSPC, "No space left on device")])
async def test_it_is_all_or_nothing_wherever_it_is_cut_off(tmp_path, monkeypatch, error):
    was_half_done = False
    for step in count():
        write(tmp_path / f"{step}/workspace", FILES)
        thread, other = (ShellThread(tmp_path / str(step), name) for name in ("one", "other"))
        earlier = contents(thread.workspace)
        await thread.says(EVERY_KIND)
        wanted, card = contents(copy_of(thread)), await thread.card()
        with monkeypatch.context() as patch:
            fail_once(patch, step, error)
            try:
                await thread.use("apply_changes", basis=card.basis, key="same")
            except ToolError:
                assert contents(thread.workspace) == earlier
            except Crash:
                was_half_done |= contents(thread.workspace) not in (earlier, wanted)
            else:
                break
        if step % 2:
            await other.use("list_files")
            assert contents(thread.workspace) in (earlier, wanted)
        await thread.use("apply_changes", basis=card.basis, key="same")
        assert contents(thread.workspace) == wanted
    assert contents(thread.workspace) == wanted
    assert step > 20 and was_half_done == isinstance(error, Crash)
