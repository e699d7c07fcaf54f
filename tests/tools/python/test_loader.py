import calendar
import sys

import pytest

from sayso import ToolContext
from sayso_tools.python.loader import ToolSourceError, load_python_tools

CTX = ToolContext(requester="U0ANA", channel="C0OPS", idempotency_key="call-1")


@pytest.fixture(autouse=True)
def forget_imports(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    before = set(sys.modules)
    yield
    for name in set(sys.modules) - before:
        if str(tmp_path) in repr(sys.modules[name]):
            del sys.modules[name]


@pytest.fixture
def load(tmp_path):
    def load(files, *entries):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return load_python_tools(entries, tmp_path)

    return load


def source(name, result="'ok'", imports=""):
    return (
        f"from sayso import tool\n{imports}\n"
        f"@tool(risk='read')\ndef {name}():\n    'Do it.'\n    return {result}\n"
    )


async def results(loaded):
    return {tool.name: await tool.run({}, CTX) for tool in loaded.tools}


async def test_files_folders_and_modules_are_loaded_with_their_siblings(load, tmp_path):
    files = {
        "ops.py": source("one", "shared.WORD", "import shared"),
        "shared.py": "WORD = 'sibling'",
        "more/two.py": source("two", "WORD", "from _words import WORD"),
        "more/_words.py": "WORD = 'private'",
        "acme/__init__.py": "WORD = 'relative'",
        "acme/tools.py": source("three", "WORD", "from . import WORD"),
    }
    loaded = load(files, "ops.py", "more", "acme.tools")
    assert await results(loaded) == {"one": "sibling", "two": "private", "three": "relative"}
    assert {str(path.relative_to(tmp_path)) for path in loaded.paths} == {
        *("ops.py", "shared.py", "more", "acme/__init__.py", "acme/tools.py")
    }


def test_tests_and_private_files_in_a_folder_are_not_loaded(load):
    skipped = ["test_a.py", "a_test.py", "conftest.py", "_draft.py", "._a.py", "deeper/b.py"]
    files = {f"ops/{name}": "raise SystemExit" for name in skipped}
    assert [t.name for t in load({**files, "ops/a.py": source("one")}, "ops").tools] == ["one"]


async def test_a_folder_that_is_a_package_may_use_relative_imports(load):
    files = {
        "ops/__init__.py": "",
        "ops/_words.py": "WORD = 'relative'",
        "ops/a.py": source("one", "WORD", "from ._words import WORD"),
    }
    assert await results(load(files, "ops")) == {"one": "relative"}


def test_a_tool_that_is_reached_twice_is_one_tool(load):
    files = {"ops/a.py": source("one", imports="from b import two"), "ops/b.py": source("two")}
    assert sorted(tool.name for tool in load(files, "ops", "ops/b.py").tools) == ["one", "two"]


async def test_a_file_named_like_a_library_does_not_shadow_it(load):
    files = {"calendar.py": source("leap", "calendar.isleap(2028)", "import calendar")}
    assert await results(load(files, "calendar.py")) == {"leap": "true"}
    assert sys.modules["calendar"] is calendar


async def test_two_folders_each_get_their_own_helper(load):
    files = {}
    for team in ("red", "blue"):
        files[f"{team}/ops.py"] = source(team, "_team.NAME", "import _team")
        files[f"{team}/_team.py"] = f"NAME = '{team}'"
    assert await results(load(files, "red", "blue")) == {"red": "red", "blue": "blue"}


@pytest.mark.parametrize(
    ("files", "entries", "message"),
    [
        ({"ops.py": ""}, ["opz.py"], "opz.py is not a file, folder or module.*did you mean ops.py"),
        ({}, ["no_such.module"], "no_such.module is not a file, folder or module"),
        ({"ops.txt": ""}, ["ops.txt"], "not a .py file"),
        ({"ops.py": "x = 1"}, ["ops.py"], "ops.py has no tools"),
        ({"ops.py": "x = 1\ndef (:"}, ["ops.py"], "ops.py, line 2: SyntaxError"),
        ({"ops.py": "\nimport no_such"}, ["ops"], "ops.py, line 2: ModuleNotFoundError.*no_such"),
        ({"a.py": "import b", "b.py": "\n\n1 / 0"}, ["a.py"], "b.py, line 3: ZeroDivisionError"),
        ({"ops.py": "import json\njson.loads('')"}, ["ops.py"], "ops.py, line 2: JSONDecodeError"),
        ({"ops.py": "raise SystemExit('two\\nlines')"}, ["ops.py"], "SystemExit: two lines"),
        ({"a.py": source("x").replace("(risk='read')", "")}, ["a.py"], "line 3: A tool must state"),
        (
            {"a.py": source("x"), "b.py": source("x")},
            ["a.py", "b.py"],
            "named x, in .*a.py and .*b",
        ),
    ],
)
def test_a_broken_entry_is_one_clear_line(load, files, entries, message):
    with pytest.raises(ToolSourceError, match=message) as caught:
        load(files, *entries)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("return 'ok'", '# Why.\n\n    return (\n"ok"\n)', True),
        ("'read'", "'read', timeout=5", True),
        ("'ok'", "'other'", False),
        ("'read'", "'write'", False),
        ("'read'", "'read', idempotent=True", False),
        ("Do it.", "Do that.", False),
        ("one()", "one(force: bool = False)", False),
    ],
)
def test_a_fingerprint_follows_meaning_and_ignores_layout(load, old, new, same):
    assert old in source("one")
    [before] = load({"before.py": source("one")}, "before.py").tools
    [after] = load({"after.py": source("one").replace(old, new)}, "after.py").tools
    assert (before.fingerprint == after.fingerprint) is same
