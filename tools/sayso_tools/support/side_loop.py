"""The event loop for other people's async code, which cannot block or end Sayso's own from there.

They all share one, since a client or a lock that a module keeps is bound to the loop that first
used it. Another takes its place only while a call blocks it.
"""

import asyncio
import contextlib
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent import futures
from contextvars import ContextVar
from typing import Any, TypeVar

from sayso_tools.support.threads import Unpooled

T = TypeVar("T")

_PATIENCE = 1.0

_home: ContextVar[asyncio.AbstractEventLoop] = ContextVar("home")
_unfinished: set[futures.Future[Any]] = set()


class _NotStarted(Exception):
    pass


class _SideLoop:
    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.loop.set_default_executor(Unpooled())
        self._unanswered_since: float | None = None
        threading.Thread(target=self._serve, name="sayso-tools", daemon=True).start()

    def _serve(self) -> None:
        while True:
            # asyncio lets any task's `sys.exit` end the loop. Whoever awaits the task gets it too.
            with contextlib.suppress(SystemExit, KeyboardInterrupt):
                self.loop.run_forever()

    def knock(self) -> None:
        self._unanswered_since = self._unanswered_since or time.monotonic()
        self.loop.call_soon_threadsafe(setattr, self, "_unanswered_since", None)

    @property
    def is_blocked(self) -> bool:
        since = self._unanswered_since
        return since is not None and time.monotonic() - since >= _PATIENCE


_sides: list[_SideLoop] = []


async def aside(work: Callable[[], Awaitable[T]]) -> T:
    here = asyncio.get_running_loop()
    if any(side.loop is here for side in _sides):
        return await work()
    while True:
        side = _free_side()
        side.knock()
        with contextlib.suppress(_NotStarted):
            return await _run_on(side.loop, work, _PATIENCE)


async def at_home(work: Callable[[], Awaitable[T]]) -> T:
    """For other people's code to call Sayso's, whose clients belong to its own loop."""
    home = _home.get(here := asyncio.get_running_loop())
    return await (work() if home is here else _run_on(home, work))


def mark_home() -> None:
    """What this task starts from now on, on any thread, comes back to this loop."""
    _home.set(_home.get(asyncio.get_running_loop()))


def let_finish(seconds: float) -> None:
    """Before the process ends: time for the `finally` clauses of calls that were cancelled."""
    futures.wait([*_unfinished], seconds)


def _free_side() -> _SideLoop:
    for side in _sides:
        if not side.is_blocked:
            return side
    _sides.append(side := _SideLoop())
    return side


async def _run_on(
    loop: asyncio.AbstractEventLoop, work: Callable[[], Awaitable[T]], patience: float | None = None
) -> T:
    """Unlike with `run_coroutine_threadsafe`, work that is cancelled in the queue never starts."""
    ended: futures.Future[asyncio.Future[T]] = futures.Future()
    started: list[asyncio.Future[T]] = []

    async def run() -> T:
        return await work()

    def start() -> None:
        if ended.set_running_or_notify_cancel():
            started.append(loop.create_task(run()))
            started[0].add_done_callback(ended.set_result)

    _unfinished.add(ended)
    ended.add_done_callback(_unfinished.discard)
    loop.call_soon_threadsafe(start)
    outcome = asyncio.wrap_future(ended)
    try:
        await asyncio.wait([outcome], timeout=patience)
        if ended.cancel():
            raise _NotStarted
        task = await outcome
    except asyncio.CancelledError:
        outcome.cancel()
        if not ended.cancel():
            loop.call_soon_threadsafe(lambda: started[0].cancel())
        raise
    return task.result()
