"""Run a program in a process group of its own, and leave nothing of that group behind."""

import asyncio
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL
from typing import cast

from sayso_tools.contract import NoResult, ToolError
from sayso_tools.support.events import is_set_within
from sayso_tools.support.tether import tethered

GRACE_SECONDS = 1.0


class CommandFailed(NoResult):
    """The program started, so it may have had an effect."""


@dataclass(frozen=True)
class Finished:
    code: int
    stdout: bytes
    stderr: bytes


class _Child(asyncio.SubprocessProtocol):
    """Unlike asyncio's Process, it tells the program's exit from the closing of its pipes."""

    def __init__(self, limit: int) -> None:
        self.room = limit
        self.output: dict[int, list[bytes]] = {1: [], 2: []}
        self.exited, self.drained = asyncio.Event(), asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._group = cast(asyncio.SubprocessTransport, transport).get_pid()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.room -= len(data)
        if self.room < 0:
            self.signal(signal.SIGKILL)
        else:
            self.output[fd].append(data)

    def process_exited(self) -> None:
        self.signal(signal.SIGKILL)  # For what it left in the background.
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()

    async def ended(self) -> None:
        try:
            await self.exited.wait()
        except asyncio.CancelledError:
            self.signal(signal.SIGTERM)  # A chance to remove its locks and temporary files.
            await is_set_within(self.exited, GRACE_SECONDS)
            raise

    def signal(self, number: int) -> None:
        if not self.exited.is_set():  # After that, the id may be somebody else's.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._group, number)


async def run_process(
    words: Sequence[str], cwd: Path, env: Mapping[str, str], limit: int
) -> Finished:
    try:
        transport, child = await asyncio.get_running_loop().subprocess_exec(
            lambda: _Child(limit), *words, stdin=DEVNULL, cwd=cwd, env=env, start_new_session=True
        )
    except OSError as error:
        raise ToolError(f"The program could not be started: {error.strerror}.") from None
    try:
        with tethered(transport.get_pid()):
            await child.ended()
        # A daemon that left the group may hold the pipes for ever.
        await is_set_within(child.drained, GRACE_SECONDS)
    finally:
        child.signal(signal.SIGKILL)
        transport.close()
    if child.room < 0:
        raise CommandFailed(f"It printed more than {limit:,} bytes, and was ended.")
    return Finished(transport.get_returncode() or 0, *map(b"".join, child.output.values()))
