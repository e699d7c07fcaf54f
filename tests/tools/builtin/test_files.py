import asyncio
import codecs
import contextlib
import errno
import os
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sayso import ToolContext, ToolError
from sayso_tools.builtin.files import FILE_TOOLS, searching
from sayso_tools.contract import Output
from sayso_tools.support.encodings import Encoding, footnote

TOOLS = {tool.name: tool for tool in FILE_TOOLS}
OTHER_ARGUMENTS = {
    "list_files": {},
    "read_file": {},
    "grep": {"pattern": "."},
    "write_file": {"content": "changed"},
    "edit_file": {"old": "classified", "new": "changed"},
}
WESTERN = footnote(Encoding("windows-1252"))
ENCODINGS = [
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (b"", "utf-16-le"),
    (b"", "cp1252"),
]


def use(workspace, name, step="run", **arguments):
    ctx = ToolContext(requester="U0ANA", channel="C0OPS", idempotency_key="k", workspace=workspace)
    tool = TOOLS[name]
    result = asyncio.run(getattr(tool, step)(tool.validate(arguments), ctx))
    return result.text if isinstance(result, Output) else result


def lay_out(top):
    """A workspace beside a folder that it must not reach, and links of every kind."""
    root, outside = top / "work", top / "work-private"
    (root / "src").mkdir(parents=True)
    (root / "src/a.py").write_text("one\n# TODO two\nthree\n")
    outside.mkdir()
    (outside / "plans").write_text("classified")
    links = {
        "to_file": outside / "plans",
        "to_folder": outside,
        "to_nothing": outside / "new",
        "up": "..",
        "loop": "loop",
        "alias": "src/a.py",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    return root


@pytest.fixture
def root(tmp_path):
    return lay_out(tmp_path)


@pytest.mark.parametrize("name", TOOLS)
@pytest.mark.parametrize(
    "path",
    ["../work-private/plans", "to_file", "to_folder/plans", "to_nothing", "loop/../to_file", "up"],
)
def test_no_tool_leaves_the_workspace(root, name, path):
    with pytest.raises(ToolError, match="outside the workspace"):
        use(root, name, path=path, **OTHER_ARGUMENTS[name])


STEPS = ["..", ".", "", "src", "work", "work-private", "plans", "new", "a.py", "\0", "x" * 300]
LINKS = ["to_file", "to_folder", "to_nothing", "up", "loop", "alias"]


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(STEPS + LINKS), min_size=1, max_size=4), st.booleans())
@example(["loop", "..", "to_folder", "new"], False)
def test_no_path_reads_or_changes_anything_outside(steps, absolute):
    # Nested, so that even a path that escaped would land in this test's own folder.
    with tempfile.TemporaryDirectory() as folder:
        root = lay_out(Path(folder, "1/2/3/4"))

        def outside():
            paths = [path for path in Path(folder).rglob("*") if not path.is_relative_to(root)]
            return {path: path.is_file() and path.read_bytes() for path in paths}

        before = outside()
        path = "/".join([str(root) if absolute else ".", *steps])
        for name, arguments in OTHER_ARGUMENTS.items():
            with contextlib.suppress(ToolError):
                assert "classified" not in use(root, name, path=path, **arguments)
        assert outside() == before


def test_walking_skips_git_and_links_that_lead_outside(root):
    (root / ".git").mkdir()
    (root / ".git/notes").write_text("TODO hidden")
    assert use(root, "list_files").splitlines() == ["alias", "loop", "src/", "src/a.py"]
    assert use(root, "grep", pattern="TODO|classified").splitlines()[:-1] == [
        "alias:2: # TODO two",
        "src/a.py:2: # TODO two",
    ]


def test_a_write_does_not_go_through_a_hard_link(root):
    outside = root.parent / "work-private/plans"
    (root / "twin").hardlink_to(outside)
    use(root, "write_file", path="twin", content="changed")
    assert (outside.read_text(), (root / "twin").read_text()) == ("classified", "changed")


@pytest.mark.parametrize("name", ["read_file", "grep", "write_file", "edit_file"])
def test_a_pipe_is_refused(root, name):
    os.mkfifo(root / "pipe")
    with pytest.raises(ToolError, match="not a regular file"):
        use(root, name, path="pipe", **OTHER_ARGUMENTS[name])


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("read_file", {"path": "gone"}, "does not exist"),
        ("read_file", {"path": "src"}, "is a folder"),
        ("read_file", {"path": "image"}, "binary file of 8 bytes"),
        ("read_file", {"path": "alias", "start_line": 9}, "ends at line 3"),
        ("read_file", {"path": "alias", "start_line": 2, "end_line": 1}, "comes before"),
        ("list_files", {"path": "src/a.py"}, "Not a directory"),
        ("grep", {"pattern": "("}, "not a valid regular expression"),
        ("grep", {"pattern": "(a{200}){200}"}, "counted repeats"),
        ("grep", {"pattern": "a", "path": "gone"}, "does not exist"),
        ("write_file", {"path": "src/a.py/b", "content": ""}, "Not a directory"),
        ("write_file", {"path": "new/", "content": ""}, "names a folder"),
        ("write_file", {"path": ".git/config", "content": ""}, "in .git cannot be changed"),
        ("edit_file", {"path": "gone", "old": "a", "new": "b"}, "does not exist"),
        ("edit_file", {"path": "image", "old": "PNG", "new": "b"}, "binary"),
        ("edit_file", {"path": "alias", "old": "four", "new": "b"}, "old is not in src/a.py"),
        ("edit_file", {"path": "alias", "old": "e\n", "new": "b"}, "more than once"),
        ("edit_file", {"path": "alias", "old": "", "new": "b"}, "must not be empty"),
        ("edit_file", {"path": "legacy", "old": "caf", "new": "茶"}, "saved as windows-1252"),
    ],
)
def test_an_expected_failure_is_a_tool_error_in_run_and_preview(root, name, arguments, message):
    (root / "image").write_bytes(b"\x89PNG\0\0\0\1")
    (root / "legacy").write_bytes("café au lait".encode("cp1252"))
    for step in ("run", "preview") if TOOLS[name].preview else ("run",):
        with pytest.raises(ToolError, match=message) as caught:
            use(root, name, step, **arguments)
        assert str(root) not in str(caught.value)


def test_a_channel_without_a_workspace_is_told_so():
    with pytest.raises(ToolError, match="no workspace"):
        use(None, "list_files")


@pytest.mark.parametrize(("bom", "codec"), ENCODINGS)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_is_read_and_changed_the_way_it_was_saved(root, bom, codec, newline):
    def saved(text):
        return bom + text.replace("\n", newline).encode(codec)

    file = root / "menu.txt"
    file.write_bytes(saved("café\ntea €2\nwater\n"))
    note = WESTERN if codec == "cp1252" else ""
    assert use(root, "read_file", path="menu.txt") == "café\ntea €2\nwater\n" + note
    found = use(root, "grep", pattern="^café$", path="menu.txt")
    assert found == "menu.txt:1: café" + note.replace("[", "menu.txt: [")
    use(root, "edit_file", path="menu.txt", old="€2\nwater", new="€3\ncrème\njuice")
    assert file.read_bytes() == saved("café\ntea €3\ncrème\njuice\n")
    use(root, "write_file", path="menu.txt", content="fermé\nsorry\n")
    assert file.read_bytes() == saved("fermé\nsorry\n")


def test_a_lone_accent_at_the_end_of_a_windows_file_is_read(root):
    (root / "word").write_bytes("café".encode("cp1252"))
    assert use(root, "read_file", path="word") == "café" + WESTERN


def test_an_edit_leaves_mixed_line_ends_and_damaged_bytes_alone(root):
    (root / "mixed").write_bytes("é é\r\nb\nc\rd\n".encode() + b"\xff\n")
    use(root, "edit_file", path="mixed", old="d", new="ü")
    assert (root / "mixed").read_bytes() == "é é\r\nb\nc\rü\n".encode() + b"\xff\n"


def test_a_write_creates_folders_and_keeps_permissions(root):
    use(root, "write_file", path="bin/new/run.sh", content="one")
    script = root / "bin/new/run.sh"
    script.chmod(0o750)
    use(root, "edit_file", path="bin/new/run.sh", old="one", new="two")
    assert (script.read_text(), script.stat().st_mode & 0o777) == ("two", 0o750)
    assert list(script.parent.iterdir()) == [script]


@pytest.mark.parametrize("path", ["src/a.py", "new/deep/b.py"])
def test_a_full_disk_changes_nothing(root, monkeypatch, path):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    before = use(root, "list_files"), use(root, "grep", pattern=".")
    with pytest.raises(ToolError, match="No space left"):
        use(root, "write_file", path=path, content="changed")
    assert (use(root, "list_files"), use(root, "grep", pattern=".")) == before


def test_a_preview_shows_the_real_file_and_its_diff_and_changes_nothing(root):
    created = use(root, "write_file", "preview", path="TASKS.md", content="- one")
    assert use(root, "write_file", "describe", path="TASKS.md", content="") == "Create TASKS.md"
    assert use(root, "edit_file", "describe", path="gone", old="a", new="b") == "Change gone"
    assert created.diff.endswith("@@ -0,0 +1 @@\n+- one\n\\ No newline at end of file\n")
    changed = use(root, "edit_file", "preview", path="alias", old="three", new="3")
    assert use(root, "edit_file", "describe", path="alias", old="", new="") == "Change src/a.py"
    assert changed.diff == (
        "--- a/src/a.py\n+++ b/src/a.py\n@@ -1,3 +1,3 @@\n one\n # TODO two\n-three\n+3\n"
    )
    assert not (root / "TASKS.md").exists()
    assert "three" in (root / "src/a.py").read_text()


def test_a_small_edit_of_a_long_repetitive_file_has_a_small_diff(root):
    (root / "rows").write_text("0\n1\n" * 5000 + "old\n" + "0\n1\n" * 5000)
    diff = use(root, "edit_file", "preview", path="rows", old="old", new="new").diff
    assert diff.endswith("rows\n@@ -9998,7 +9998,7 @@\n 1\n 0\n 1\n-old\n+new\n 0\n 1\n 0\n")


def test_the_basis_changes_with_the_files_existence_bytes_and_place(root):
    def basis():
        return use(root, "write_file", "preview", path="notes", content="x").basis

    seen = [basis()]
    assert basis() == seen[0]
    for content in (b"", b"a\n", b"a\r\n"):
        (root / "notes").write_bytes(content)
        seen.append(basis())
    (root / "notes").rename(root / "moved")
    (root / "notes").symlink_to("moved")
    assert len({*seen, basis()}) == 5


def test_a_line_range_is_read(root):
    assert use(root, "read_file", path="src/a.py", start_line=2, end_line=2) == "# TODO two\n"


def test_following_the_notes_reads_all_of_a_long_file_in_whole_words(root):
    words = [f"word-{number:06}" for number in range(15_000)]
    lines = [*words[:5000], " ".join(words[5000:14_000]), *words[14_000:]]
    (root / "long").write_text("\n".join(lines))
    seen, onward = [], {"start_line": 1}
    while onward:
        page = use(root, "read_file", path="long", **onward)
        assert len(page) < 28_000
        text, _, note = page.partition("[")
        seen += text.split()
        onward = {name: int(number) for name, number in re.findall(r"(\w+)=(\d+)", note)}
    assert seen == words


def test_a_huge_file_can_be_read_but_not_changed(root):
    (root / "huge").write_text("x " * 2_500_000 + "\nlast\n")
    assert use(root, "read_file", path="huge", start_line=2) == "last\n"
    assert "limit is 2,000,000" in use(root, "read_file", path="huge", part=84)
    with pytest.raises(ToolError, match="too large to change"):
        use(root, "edit_file", path="huge", old="last", new="end")


def test_a_long_listing_can_be_continued(root):
    names = [f"src/{number:0100}" for number in range(300)]
    for name in names:
        (root / name).touch()
    *first, note = use(root, "list_files", path="src").splitlines()
    rest = use(root, "list_files", path="src", start=int(re.search(r"start=(\d+)", note)[1]))
    assert first + rest.splitlines() == [*names, "src/a.py"]


def test_grep_filters_files_and_says_what_it_skipped(root):
    (root / "src/notes.md").write_text("todo later")
    (root / "src/b.py").write_bytes(b"todo\0\0\1")
    assert use(root, "grep", pattern="todo", glob="**/*.py", ignore_case=True).splitlines() == [
        "src/a.py:2: # TODO two",
        "[Binary or unreadable files skipped: 1.]",
    ]


def test_grep_cuts_long_lines_between_words_and_long_results_between_lines(root):
    word = "w" * 90
    (root / "wide").write_text(f"{f'{word} ' * 20}needle{f' {word}' * 20}\n" * 200)
    output = use(root, "grep", pattern="needle", path="wide")
    *matches, note = output.splitlines()
    assert len(output) < 28_000
    assert note.startswith(f"[Cut after {len(matches)} matches.")
    assert matches[0] == f"wide:1: […]{word} {word} {word} needle {word} {word} {word}[…]"


def test_a_slow_pattern_stops_and_keeps_what_it_found(root, monkeypatch):
    monkeypatch.setattr(searching, "SEARCH_SECONDS", 0.5)
    (root / "slow").write_text("aa\n" + "a" * 80 + "!\n")
    found, note = use(root, "grep", pattern="^(a|aa)+$", path="slow").splitlines()
    assert found == "slow:1: aa"
    assert note.startswith("[Stopped after 0.5 seconds")
