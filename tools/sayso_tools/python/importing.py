"""Import tool files so that they find their siblings and never shadow a library."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from sayso_tools.support.fingerprints import digest

# The folders that were added to sys.path. Like it, this belongs to the whole process.
_folders: set[Path] = set()


def import_file(file: Path) -> ModuleType:
    """Import a file under the name its siblings would use, so that it runs only once."""
    root = file.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    search_in(root)
    search_in(file.parent)
    parts = [part for part in file.relative_to(root).with_suffix("").parts if part != "__init__"]
    if not any("." in part for part in parts) and _home_of(parts[0]) == root:
        return importlib.import_module(".".join(parts))
    return _import_under_private_name(file)


def search_in(folder: Path) -> None:
    """Let imports find this folder: after the libraries, ahead of the other tool folders."""
    if str(folder) in sys.path and folder not in _folders:
        return
    others = [entry for entry in sys.path if Path(entry) in _folders and Path(entry) != folder]
    _folders.add(folder)
    libraries = [entry for entry in sys.path if Path(entry) not in _folders]
    sys.path[:] = [*libraries, str(folder), *others]
    importlib.invalidate_caches()
    # Two folders may each have a helper of the same name, and each must get its own.
    offered = {path.stem for path in folder.glob("*.py")}
    offered |= {path.parent.name for path in folder.glob("*/__init__.py")}
    taken = {name for name in offered & set(sys.modules) if _home_of(name) in _folders - {folder}}
    for name in [name for name in sys.modules if name.partition(".")[0] in taken]:
        del sys.modules[name]


def files_imported_from(folder: Path) -> list[Path]:
    """The files of all modules that were found by searching this folder."""
    files = []
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        if not isinstance(file, str) or not file.startswith(str(folder)):
            continue
        stem = str(folder.joinpath(*name.split(".")))
        if file in (f"{stem}.py", str(Path(stem, "__init__.py"))):
            files.append(Path(file))
    return files


def _home_of(name: str) -> Path | None:
    """The folder from which `import name` takes its module."""
    try:
        spec = importlib.util.find_spec(name)
    except ValueError:  # It is loaded and has no spec, like __main__.
        return None
    if spec is None or spec.origin is None or not spec.has_location:
        return None
    return Path(spec.origin).parents[1 if spec.submodule_search_locations else 0]


def _import_under_private_name(file: Path) -> ModuleType:
    """For a file such as calendar.py, whose own name belongs to a library."""
    name = f"sayso_tool_file_{digest(str(file))[:12]}"
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, file)
    if spec is None or spec.loader is None:
        raise ImportError("not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module
