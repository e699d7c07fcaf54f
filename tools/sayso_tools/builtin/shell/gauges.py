"""Measure a running command against its limits. This needs neither cgroups nor privileges."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from threading import Event

from sayso_tools.builtin.shell.config import ShellConfig, size_in_words
from sayso_tools.builtin.shell.trees import room_taken, walk
from sayso_tools.support.durations import duration_in_words

TICK = 0.05
IN_MEMORY = ("/tmp", "/dev/shm")

_MEMORY = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap):\s*(\d+) kB", re.MULTILINE)
_THREADS = re.compile(rb"^Threads:\s*(\d+)", re.MULTILINE)
_INODE_BYTES = 1024
_LONGEST_UNMEASURED = 3.0


def over(config: ShellConfig, key: str) -> str:
    limit = {
        "timeout": f"time limit of {duration_in_words(config.timeout)}",
        "max_memory": f"memory limit of {size_in_words(config.max_memory)}",
        "max_processes": f"limit of {config.max_processes} processes and threads",
        "max_disk": f"disk limit of {size_in_words(config.max_disk)}",
        "max_output": f"output limit of {size_in_words(config.max_output)}",
    }[key]
    return f"It went over the {limit} (tools.shell.{key})."


class Gauges:
    """Each check returns the key of a limit that has been passed."""

    def __init__(self, config: ShellConfig, first_process: int, tree: Path) -> None:
        self._config, self._tree = config, tree
        self._root = f"/proc/{first_process}/root"

    def check_processes(self) -> str | None:
        threads, memory = -1, 0  # The first process is ours.
        for process in self._processes():
            with suppress(OSError):
                status = Path(process, "status").read_bytes()
                threads += sum(map(int, _THREADS.findall(status)))
                memory += sum(map(int, _MEMORY.findall(status))) * 1024
        for folder in IN_MEMORY:
            with suppress(OSError):
                room = os.statvfs(self._root + folder)
                memory += (room.f_blocks - room.f_bfree) * room.f_frsize
                memory += (room.f_files - room.f_ffree) * _INODE_BYTES
        if threads > self._config.max_processes:
            return "max_processes"
        return "max_memory" if memory > self._config.max_memory else None

    def watch_disk(self, ended: Event) -> str | None:
        """On a thread of its own, since a large copy takes a while to measure."""
        measured_at, pause = time.monotonic(), TICK
        while not ended.wait(pause):
            began = time.monotonic()
            try:
                used = self._nameless_files()
                for _, status in walk(self._tree):
                    used += room_taken(status)
                    if used > self._config.max_disk or ended.is_set():
                        break
                if used > self._config.max_disk:
                    return "max_disk"
                measured_at = time.monotonic()
            except OSError:  # A test may lock a folder for a moment, but not to hide things there.
                if began - measured_at > _LONGEST_UNMEASURED:
                    return "max_disk"
            pause = max(TICK, 2 * (time.monotonic() - began))
        return None

    def _nameless_files(self) -> int:
        """Those that are deleted and still open."""
        sizes = {}
        for process in self._processes():
            with suppress(OSError), os.scandir(f"{process}/fd") as scan:
                for descriptor in scan:
                    if not (status := descriptor.stat()).st_nlink:
                        sizes[status.st_dev, status.st_ino] = status.st_blocks * 512
        return sum(sizes.values())

    def _processes(self) -> list[str]:
        with suppress(OSError):
            return [str(each) for each in Path(self._root, "proc").iterdir() if each.name.isdigit()]
        return []
