"""A thread that calls the workspace's tools directly, in the real sandbox."""

import os
import shutil
import subprocess
from itertools import count
from pathlib import Path

import pytest

from sayso import ToolContext
from sayso_tools.builtin.shell import workspace_tools
from sayso_tools.builtin.shell.bench import Workbench
from sayso_tools.builtin.shell.config import ShellConfig

needs_bubblewrap = pytest.mark.skipif(
    not (os.environ.get("CI") or (shutil.which("bwrap") and shutil.which("git"))),
    reason="The shell's tests need bubblewrap and git.",
)
_keys = count()


def git(folder, *arguments):
    variables = {"PATH": os.environ["PATH"], "HOME": str(folder), "EMAIL": "ana@example.com"}
    command = ["git", "-c", "user.name=Ana", *arguments]
    ran = subprocess.run(command, cwd=folder, env=variables, capture_output=True, check=True)
    return ran.stdout.decode()


def commit_all(folder):
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Begin"]):
        git(folder, *arguments)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def contents(folder):
    """All that an undo or a rollback has to bring back."""

    def of(path):
        if path.is_symlink():
            return str(path.readlink())
        return path.stat().st_mode, path.is_file() and path.read_bytes()

    return {str(path.relative_to(folder)): of(path) for path in folder.rglob("*")}


def is_in_a_copy(team_folder, name):
    """Not by a walk, which fails when a copy's draft is renamed under it."""
    return any(team_folder.glob(f"sayso-copies/*/*/copy/tree/{name}"))


def is_running(marker):
    def names_it(process):
        try:
            return marker.encode() in (process / "cmdline").read_bytes()
        except OSError:
            return False

    return any(map(names_it, Path("/proc").glob("[0-9]*")))


class ShellThread:
    def __init__(self, top, name="one", private=(), **config):
        self.folder, self.workspace, self.name = top / "team", top / "workspace", name
        for folder in (self.folder, self.workspace):
            folder.mkdir(exist_ok=True)
        tools = workspace_tools(Workbench(ShellConfig(**config), self.folder, private))
        self.tools = {tool.name: tool for tool in tools}

    def context(self, basis="", key=None):
        return ToolContext(
            requester="U0ANA",
            channel="C0OPS",
            idempotency_key=key or f"call-{next(_keys)}",
            workspace=self.workspace,
            approved_basis=basis,
            _conversation=self.name,
        )

    async def use(self, name, step="run", basis="", key=None, **arguments):
        tool = self.tools[name]
        return await getattr(tool, step)(tool.validate(arguments), self.context(basis, key))

    async def undo(self, name, output, step="run", basis="", **arguments):
        undo = getattr(self.tools[name].undo, step)
        return await undo(arguments, output.for_undo, self.context(basis))

    async def sh(self, command, key=None):
        return await self.use("shell", command=command, key=key)

    async def says(self, command):
        """What a command that must succeed has printed."""
        *lines, last = (await self.sh(command)).split("\n")
        assert last == "[Exit code 0.]", (lines, last)
        return "\n".join(line for line in lines if "a fresh copy" not in line)

    async def card(self):
        return await self.use("apply_changes", "preview")

    async def apply(self):
        return await self.use("apply_changes", basis=(await self.card()).basis)
