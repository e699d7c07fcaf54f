"""Taking turns: in order within a process, and by a file's lock between processes."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar
from weakref import WeakValueDictionary

from sayso_tools.contract import ToolContext

T = TypeVar("T")

_LOOK_AGAIN = 0.05
_SAY_SO_EVERY = 5.0
_queues: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()


def try_lock(folder: Path, *, wait: bool = False) -> BinaryIO | None:
    """Closing what it returns frees the folder, and so does the end of the process."""
    with suppress(FileNotFoundError):
        file = (folder / "lock").open("ab")
        with suppress(BlockingIOError, FileNotFoundError):
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            if os.path.samestat(os.fstat(file.fileno()), Path(file.name).stat()):  # Not swept.
                return file
        file.close()
    return None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    if (lock := try_lock(folder, wait=True)) is None:
        raise FileNotFoundError(2, "The folder of copies has been removed")
    with lock:
        yield


@asynccontextmanager
async def turn_at(
    folder: Path, ctx: ToolContext, prepare: Callable[[], bool]
) -> AsyncIterator[bool]:
    """The calls of one reply start side by side, and get their turns in the order of the reply.

    When the turn has come, `prepare` says whether there is a folder to lock. That is yielded.
    """
    queue, lock = _queues.setdefault(folder, asyncio.Lock()), None
    waiting = asyncio.ensure_future(_keep_the_clock_back(ctx))
    try:
        async with queue:
            while prepare() and not (lock := try_lock(folder)):
                await asyncio.sleep(_LOOK_AGAIN)
            waiting.cancel()
            yield lock is not None
    finally:
        waiting.cancel()
        if lock:
            lock.close()


async def to_the_end(work: Awaitable[T], hurry: Callable[[], None] = lambda: None) -> T:
    """A thread cannot be cancelled, so a cancelled call keeps its turn until the work has ended."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        hurry()
        await asyncio.gather(task, return_exceptions=True)
        raise


async def _keep_the_clock_back(ctx: ToolContext) -> None:
    while ctx._host:
        await asyncio.sleep(_SAY_SO_EVERY)
        ctx._host.report_progress("Waiting for an earlier command")
