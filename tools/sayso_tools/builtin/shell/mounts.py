"""Which of the machine's files a command sees."""

import os
import site
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sayso_tools.contract import ToolError

WORKSPACE = "/workspace"

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_OF_ETC = ("/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime")
_OUR_OWN = (WORKSPACE, "/proc", "/dev", "/sys")


@dataclass(frozen=True)
class Mounts:
    read_only: Sequence[Path]
    hidden: Sequence[Path]
    """Files and folders that stay out of sight, even below one that is shown."""

    def private_places(self) -> set[Path]:
        return {place.resolve() for place in (*self.hidden, *_python_environment())}

    def arguments(self) -> list[str]:
        """For bubblewrap. Raises ToolError if the config asks for what cannot be shown."""
        for folder in self.read_only:
            _check(folder)
        system = [Path(each) for each in (*_SYSTEM, *_OF_ETC) if Path(each).exists()]
        private = [place for place in self.private_places() if place.exists()]
        shown = {place: place.resolve() for place in (*system, *self.read_only)}
        mounts = {place: ["--ro-bind", str(real)] for place, real in shown.items()}
        covered = []
        for place, real in shown.items():
            if real in private:
                raise ToolError(f"{place} is one of Sayso's own folders, so it cannot be shown.")
            inside = [each for each in private if each.is_relative_to(real)]
            for each in (each for each in inside if set(inside).isdisjoint(each.parents)):
                spot = place / each.relative_to(real)
                mounts[spot] = ["--tmpfs"] if each.is_dir() else ["--ro-bind", os.devnull]
                covered += [spot] if each.is_dir() else []
        # The outer first, so that a toolchain inside the config's folder shows through its cover.
        arguments = []
        for place in sorted(mounts):
            arguments += ["--dir", str(place.parent), *mounts[place], str(place)]
        return arguments + [word for spot in covered for word in ("--remount-ro", str(spot))]

    def search_path(self) -> str:
        extra = [str(each / "bin") for each in self.read_only if (each / "bin").is_dir()]
        return ":".join([*extra, "/usr/local/bin", "/usr/bin", "/bin"])


def _check(folder: Path) -> None:
    if not folder.is_dir():
        raise ToolError(f"{folder}, in tools.shell.read_only, is not a folder.")
    for place in (folder, folder.resolve()):
        if str(place) in ("/", "/tmp", "/etc") or any(map(place.is_relative_to, _OUR_OWN)):
            raise ToolError(f"{folder} cannot be shown. Take it out of tools.shell.read_only.")


def _python_environment() -> Iterator[Path]:
    """Without a virtual environment the interpreter is the system's, and only its packages go."""
    if sys.prefix != sys.base_prefix:
        yield Path(sys.prefix)
    yield from map(Path, (*site.getsitepackages(), site.getusersitepackages()))
    for name in ("sayso", "sayso_handlers", "sayso_tools"):  # They may be installed as editable.
        yield from map(Path, getattr(sys.modules.get(name), "__path__", ()))
