"""Run one command under bubblewrap. There is no other way for a command to run."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from threading import Event
from typing import IO

from sayso_tools.builtin.shell.config import ShellConfig
from sayso_tools.builtin.shell.gauges import IN_MEMORY, TICK, Gauges
from sayso_tools.builtin.shell.mounts import WORKSPACE, Mounts
from sayso_tools.contract import ToolError
from sayso_tools.support.tether import tethered
from sayso_tools.support.threads import start_thread

STAND_IN_FOR_ROOT = 65533
"""The user and group that commands run as if Sayso is root. No distribution assigns it.

Root without capabilities would still own /dev/null and /proc/sys, and escape RLIMIT_NPROC.
"""

_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
    *("--new-session", "--die-with-parent", "--as-pid-1", "--hostname", "sandbox"),
    *("--uid", "1000", "--gid", "1000", "--proc", "/proc", "--chdir", WORKSPACE),
)
_ETC = {
    "/etc/passwd": "sandbox:x:1000:1000:Sandbox:/tmp:/bin/bash\n",
    "/etc/group": "sandbox:x:1000:\n",
    "/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
}
_VARIABLES = {
    "HOME": "/tmp",
    "USER": "sandbox",
    "LANG": "C.UTF-8",
    "TERM": "dumb",
    "EMAIL": "sandbox@localhost",  # Git will not commit without one.
}
_READY = b"ready\n"
# The first process, with whose end all others end. It waits until it is watched and tethered.
_LAUNCHER = """
ulimit -c 0 -u "$1" -f "$2" && umask 022 || exit
{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null
echo ready && read -r || exit
exec 3>&2 2>/dev/null
(exec bash -c "$3" 2>&3 3>&-)
exit
"""


@dataclass(frozen=True)
class CommandEnd:
    output: bytes
    code: int
    limit: str | None
    """The key of the limit that stopped it."""


@dataclass(frozen=True)
class Sandbox:
    config: ShellConfig
    mounts: Mounts

    def probe(self) -> None:
        """Raises ToolError, with the reason, if no command could run."""
        with TemporaryDirectory() as empty:
            Path(empty).chmod(0o755)
            self.run("true", Path(empty), may_write=False)

    def run(
        self,
        command: str,
        tree: Path,
        *,
        may_write: bool = True,
        given: bytes = b"",
        stop: Event | None = None,
    ) -> CommandEnd:
        """By the time it returns, all that the command started has ended."""
        with self._started(command, tree, may_write) as (process, first), tethered(first):
            assert process.stdin and process.stdout
            ended, gauges = Event(), Gauges(self.config, first, tree)
            disk = start_thread(lambda: gauges.watch_disk(ended))
            start_thread(partial(_feed, process.stdin, b"\n" + given))
            output, limit, readable = bytearray(), None, select.poll()
            readable.register(process.stdout, select.POLLIN)
            deadline, next_check = time.monotonic() + self.config.timeout, 0.0
            try:
                while not (limit or (stop and stop.is_set())):
                    if readable.poll(TICK * 1000):
                        if not (data := process.stdout.read(1 << 16)):
                            process.wait()  # Bubblewrap itself holds the pipe until it ends.
                            break
                        output += data
                    if len(output) > self.config.max_output:
                        limit = "max_output"
                    elif (now := time.monotonic()) > deadline:
                        limit = "timeout"
                    elif now > next_check:
                        next_check = now + TICK
                        limit = disk.result() if disk.done() else gauges.check_processes()
            finally:
                ended.set()
                if process.poll() is None:
                    with suppress(ProcessLookupError):
                        os.kill(first, signal.SIGKILL)
                process.wait()
        return CommandEnd(bytes(output), process.returncode, limit)

    @contextmanager
    def _started(
        self, command: str, tree: Path, may_write: bool
    ) -> Iterator[tuple["subprocess.Popen[bytes]", int]]:
        """Bubblewrap, and the id of the sandbox's first process."""
        with ExitStack() as stack:
            info, *files = (stack.enter_context(TemporaryFile()) for _ in range(len(_ETC) + 1))
            layout = ["--bind" if may_write else "--ro-bind", str(tree), WORKSPACE]
            for file, (name, text) in zip(files, _ETC.items(), strict=True):
                os.pwrite(file.fileno(), text.encode(), 0)
                layout += ["--perms", "0644", "--file", str(file.fileno()), name]
            # These two only back the gauges up, which can say what happened.
            backstops = (2 * self.config.max_processes, self.config.max_disk // 1024)
            launcher = ["bash", "-c", _LAUNCHER, "sandbox", *map(str, backstops), command]
            try:
                process = subprocess.Popen(
                    [*self._bubblewrap(layout), "--info-fd", str(info.fileno()), *launcher],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    env={**_VARIABLES, "PATH": self.mounts.search_path()},
                    pass_fds=[file.fileno() for file in (info, *files)],
                    start_new_session=True,
                )
            except (OSError, ToolError) as error:
                raise _unavailable(str(error)) from None
            assert stack.enter_context(process).stdout and process.stdout
            if (said := process.stdout.readline()) != _READY:
                raise _unavailable((said + process.communicate()[0]).decode(errors="replace"))
            yield process, json.loads(os.pread(info.fileno(), 1 << 16, 0))["child-pid"]

    def _bubblewrap(self, layout: list[str]) -> list[str]:
        bwrap = _program("bwrap", "bubblewrap")
        scratch = ["--perms", "1777", "--size", str(2 * self.config.max_memory), "--tmpfs"]
        layout = [
            *("--dev", "/dev", "--dir", "/proc"),
            *(word for folder in IN_MEMORY for word in (*scratch, folder)),
            *self.mounts.arguments(),
            *layout,
            *("--remount-ro", "/dev", "--remount-ro", "/"),
        ]
        if os.geteuid() != 0:
            return [bwrap, *layout, *_ISOLATION]
        # Only root may be able to reach the folders. So it lays them out, and then steps down.
        user = str(STAND_IN_FOR_ROOT)
        return [
            *(bwrap, "--die-with-parent", "--ro-bind", bwrap, "/bwrap", *layout),
            *("--bind", "/proc", "/proc", _program("setpriv", "util-linux")),
            *("--reuid", user, "--regid", user, "--clear-groups"),
            *("/bwrap", "--dev-bind", "/", "/", *_ISOLATION),
        ]


def _program(name: str, package: str) -> str:
    if sys.platform != "linux":
        raise ToolError("It needs Linux.")
    if (found := shutil.which(name)) is None:
        raise ToolError(f"{name} is missing. An admin can install the package {package}.")
    return os.path.realpath(found)


def _feed(pipe: IO[bytes], data: bytes) -> None:
    with suppress(OSError, ValueError), pipe:
        while data:
            data = data[pipe.write(data) :]


def _unavailable(reason: str) -> ToolError:
    return ToolError(f"The sandbox does not work here, so no command can run. {reason.strip()}")
