"""Find the tools in the files, folders and modules that the config names."""

import importlib
import inspect
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from types import ModuleType
from typing import Any

from sayso_tools.contract import Tool
from sayso_tools.python.decorator import ToolDefinitionError, tool_of
from sayso_tools.python.importing import files_imported_from, import_file, search_in

_NOT_TOOL_FILES = ("_*", ".*", "test_*.py", "*_test.py", "conftest.py")


class ToolSourceError(Exception):
    """An entry could not be loaded. The message is one line."""


@dataclass(frozen=True)
class LoadedTools:
    tools: list[Tool]
    paths: list[Path]
    """The files and folders that the code came from, imported siblings included."""


def load_python_tools(entries: Sequence[str], base: Path) -> LoadedTools:
    """Import each entry, relative to `base`, and collect its tools."""
    found: dict[str, tuple[Tool, ModuleType]] = {}
    paths: list[Path] = []
    for entry in entries:
        with _loading(entry, base):
            modules, sources = _import_entry(entry, base.resolve())
            tools = [(tool, module) for module in modules for tool in _tools_in(module)]
        if not tools:
            raise ToolSourceError(f'{entry} has no tools; mark a function with @tool(risk="…")')
        for tool, module in tools:
            first, first_module = found.setdefault(tool.name, (tool, module))
            if first is not tool:
                raise ToolSourceError(
                    f"two tools are named {tool.name}, in {first_module.__file__} "
                    f"and {module.__file__}; rename one"
                )
        for source in map(Path.resolve, sources):
            if not any(source.is_relative_to(known) for known in paths):
                paths.append(source)
    return LoadedTools([tool for tool, _ in found.values()], paths)


def load_function(reference: str, base: Path) -> Callable[..., Any]:
    """A function named as `file.py:name` or `module:name`."""
    entry, _, name = reference.rpartition(":")
    if not entry:
        raise ToolSourceError('expected a file and a function, such as "people.py:manager"')
    with _loading(entry, base):
        modules, _ = _import_entry(entry, base.resolve())
    for module in modules:
        if inspect.isfunction(function := getattr(module, name, None)):
            return function
    raise ToolSourceError(f"{entry} has no function named {name}")


@contextmanager
def _loading(entry: str, base: Path) -> Iterator[None]:
    """Whatever the author's code raises comes out as ToolSourceError."""
    try:
        yield
    except ToolSourceError:
        raise
    except (Exception, SystemExit) as error:
        raise ToolSourceError(f"{entry}: {_describe(error, base.resolve())}") from error


def _import_entry(entry: str, base: Path) -> tuple[list[ModuleType], list[Path]]:
    path = (base / Path(entry).expanduser()).resolve()
    if path.is_dir():
        files = _tool_files(path)
        modules = [import_file(file) for file in files]
        return modules, [path, *files, *files_imported_from(path)]
    if path.is_file():
        if path.suffix != ".py":
            raise ToolSourceError(f"{entry} is not a .py file")
        return [import_file(path)], [path, *files_imported_from(path.parent)]
    if entry.endswith(".py") or not all(part.isidentifier() for part in entry.split(".")):
        raise _missing(entry, path)
    search_in(base)
    try:
        module = importlib.import_module(entry)
    except ModuleNotFoundError as error:
        if f"{entry}.".startswith(f"{error.name}."):
            raise _missing(entry, path) from None
        raise
    places = getattr(module, "__path__", None) or [getattr(module, "__file__", None)]
    return [module], [*(Path(place) for place in places if place), *files_imported_from(base)]


def _tool_files(folder: Path) -> list[Path]:
    return [
        file
        for file in sorted(folder.glob("*.py"))
        if file.name == "__init__.py" or not any(map(file.match, _NOT_TOOL_FILES))
    ]


def _tools_in(module: ModuleType) -> list[Tool]:
    return [tool for tool in map(tool_of, list(vars(module).values())) if tool]


def _missing(entry: str, path: Path) -> ToolSourceError:
    nearest = get_close_matches(path.name, [other.name for other in path.parent.glob("*")], n=1)
    hint = f"; did you mean {nearest[0]}?" if nearest else ""
    return ToolSourceError(f"{entry} is not a file, folder or module (looked for {path}){hint}")


def _describe(error: BaseException, base: Path) -> str:
    """One line: what went wrong, and where in the author's code."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}, line {error.lineno}: {type(error).__name__}: {error.msg}"
    kind = "" if isinstance(error, ToolDefinitionError) else f"{type(error).__name__}: "
    what = kind + " ".join(str(error).split())
    frames = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename).is_file()]
    entered = [frame for frame in frames if frame.name == "<module>"]
    if not entered:
        return what
    homes = (base, Path(entered[0].filename).parent)
    own = [
        frame
        for frame in frames[frames.index(entered[0]) :]
        if any(map(Path(frame.filename).is_relative_to, homes))
        and "site-packages" not in frame.filename
        and Path(frame.filename).parent != Path(__file__).parent
    ]
    frame = own[-1] if own else entered[0]
    return f"{frame.filename}, line {frame.lineno}: {what}"
