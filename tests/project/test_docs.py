"""The examples in the README and in every page under docs/ work, and nothing goes undocumented."""

import re
import runpy
import shlex
import sys
import textwrap
import tomllib
from pathlib import Path
from typing import get_args

import pytest
from markdown_it import MarkdownIt
from pydantic import BaseModel
from typer.main import get_command

from sayso.agent.definition.loop_tools import LOOP_TOOLS
from sayso.settings import load_settings, load_tools
from sayso.settings.environment import TOKENS
from sayso.settings.schema import ConfigFile
from sayso.settings.toolbox import built_in_tools
from sayso_handlers.cli import app
from sayso_handlers.doctor.places import scopes_of
from sayso_handlers.evals.scenario import Scenario

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
INDEX = ROOT / "docs/README.md"
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [README, ROOT / "SECURITY.md", ROOT / "CONTRIBUTING.md", *MANUAL]
EXAMPLE_PAGES = sorted((ROOT / "examples").glob("*/README.md"))
STAND_IN = '''
@tool(risk="write")
def {}():
    """A tool that the page names."""
'''


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def tokens(page):
    for token in MarkdownIt("commonmark").enable("table").parse(page.read_text()):
        yield token
        yield from token.children or []


def blocks(page, *languages):
    fences = (token for token in tokens(page) if token.type == "fence")
    return [textwrap.dedent(fence.content) for fence in fences if fence.info in languages]


def spans(page):
    return [token.content for token in tokens(page) if token.type == "code_inline"]


def pages_with(language):
    return each_of([page for page in PAGES if blocks(page, language)])


def command_lines(page, program):
    """The words after the program, wherever the page shows it being run."""
    lines = "\n".join(blocks(page, "sh", "bash", "console")).replace("\\\n", " ").splitlines()
    for line in [*lines, *spans(page)]:
        for part in re.split(r"&&|;| \| | > ", line):
            if run := re.fullmatch(rf"(?:\$ )?(?:\w+=\S* )*(?:\S+/)?{program} (.+)", part.strip()):
                yield shlex.split(re.sub(r"[][]", "", run[1]), comments=True)


def commands(command, *path):
    if not hasattr(command, "commands"):
        yield path, command
    for name, child in getattr(command, "commands", {}).items():
        yield from commands(child, *path, name)


def flags(command):
    names = [name for param in command.params for name in (*param.opts, *param.secondary_opts)]
    return {name for name in names if name.startswith("-")}


def config_keys(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield field.alias or name
            yield from config_keys(field.annotation)
    for argument in get_args(annotation):
        yield from config_keys(argument)


def anchors(page):
    found = list(tokens(page))
    titles = [found[i + 1].content for i, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pages_with("toml")
def test_every_config_loads(page, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "git").touch(0o755)  # An example names it, and loading looks for the program.
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    for number, block in enumerate(blocks(page, "toml")):
        folder = tmp_path / str(number)
        folder.mkdir()
        (folder / "sayso.toml").write_text(block)
        names = re.findall(r'[{"]([A-Z_]+)[}"]', block)
        variables = {name: f"made-up-value-of-{name}" for name in names}
        settings = load_settings(folder / "sayso.toml", variables)

        scopes = [scope for _, scope in scopes_of(settings).values()]
        for table in (settings.tools, *scopes):
            if table.workspace and table.workspace.is_relative_to(folder):
                table.workspace.mkdir(parents=True, exist_ok=True)
        entries = [*settings.ceiling, *(name for scope in scopes for name in scope.tools)]
        entries += [rule.tool for rule in settings.all_rules.values()]
        named = set(filter(str.isidentifier, entries))
        given = {tool.name for tool in built_in_tools(settings)}
        given |= {*LOOP_TOOLS, *settings.tools.http, *settings.tools.command}
        served = tuple(f"{server}__" for server in [*settings.mcp, *settings.clients])
        own = {"placeholder", *(name for name in named - given if not name.startswith(served))}
        source = "from sayso import tool\n" + "".join(map(STAND_IN.format, own))
        (folder / "documented.py").write_text(source)
        supplied = settings.tools.model_copy(update={"python": ("documented.py",)})
        load_tools(settings.model_copy(update={"tools": supplied}), LOOP_TOOLS)


@pages_with("toml scenario")
def test_every_scenario_loads(page):
    for block in blocks(page, "toml scenario"):
        Scenario.model_validate(tomllib.loads(block))


def test_every_scenario_key_is_documented():
    page = ROOT / "docs/reference/scenarios.md"
    words = {word for span in spans(page) for word in re.findall(r"\w+", span)}
    assert {*config_keys(Scenario)} - {*config_keys(ConfigFile)} - words == set()


@pages_with("python")
def test_every_python_example_runs(page, tmp_path, monkeypatch):
    """A page's examples make one module, so that each can build on those before it."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "example.py").write_text("\n\n".join(blocks(page, "python")))
    for name, value in runpy.run_path(str(tmp_path / "example.py")).items():
        if name.startswith("test_"):
            value()


@each_of([*PAGES, *EXAMPLE_PAGES])
def test_every_command_line_exists(page):
    for words in command_lines(page, "sayso"):
        command = get_command(app)
        while hasattr(command, "commands") and words and not words[0].startswith("-"):
            assert words[0] in command.commands
            command = command.commands[words.pop(0)]
        used = {word.partition("=")[0] for word in words if word.startswith("-")}
        assert used <= {"--help", *flags(command)}
    targets = re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text())
    for words in command_lines(page, "make"):
        assert {word for word in words if "=" not in word} <= set(targets)


@each_of([*PAGES, *EXAMPLE_PAGES])
def test_every_link_resolves(page):
    for token in tokens(page):
        link = token.attrs.get("href") or token.attrs.get("src")
        if link and not re.match(r"\w+:", link):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


def test_every_command_and_flag_is_documented():
    lines = [words for page in PAGES for words in command_lines(page, "sayso")]
    for path, command in commands(get_command(app)):
        shown = {word for words in lines if tuple(words[: len(path)]) == path for word in words}
        assert {*path, *flags(command)} - {"--config"} <= shown


def test_every_config_key_and_token_is_documented():
    words = {word for page in PAGES for span in spans(page) for word in re.findall(r"\w+", span)}
    assert {*config_keys(ConfigFile), *TOKENS} - words == set()


@each_of([README, INDEX])
def test_the_readme_and_the_index_list_every_page(page):
    links = [token.attrs["href"] for token in tokens(page) if "href" in token.attrs]
    assert set(MANUAL) - {page} - {page.parent / link for link in links} == set()
