"""Showing the thread how far a running call has come."""

import asyncio
from contextlib import suppress

from sayso.agent.run import lifecycle
from sayso.domain.descriptions import clip
from sayso.domain.transitions import CallState, RunStatus
from sayso.store.engine.database import StoreError
from sayso.store.lanes.leases import Lease, LeaseLost
from sayso.store.tables import Call
from sayso.store.thread import ThreadState

_PAUSE = 2
_WIDTH = 95


class ProgressRelay:
    """A tool may report thousands of times a second, so only its latest words are stored."""

    def __init__(self, lease: Lease, call_id: str) -> None:
        self._lease, self._call_id = lease, call_id
        self._latest = ""
        self._task: asyncio.Task[None] | None = None
        self._is_closed = False

    def report(self, words: str) -> None:
        self._latest = words
        if not self._is_closed and (self._task is None or self._task.done()):
            self._task = asyncio.create_task(self._relay())

    def close(self) -> None:
        self._is_closed = True
        if self._task:
            self._task.cancel()

    async def _relay(self) -> None:
        shown = None
        while shown != self._latest:
            shown = self._latest
            with suppress(LeaseLost, StoreError):  # The call's own result will run into these.
                await self._lease.transact(self._show, shown)
            await asyncio.sleep(_PAUSE)

    def _show(self, thread: ThreadState, words: str) -> None:
        call = thread.get(Call, self._call_id)
        if call.state is CallState.RUNNING and thread.run.status is RunStatus.WORKING:
            activity = f"{clip(call.line, _WIDTH)}: {clip(' '.join(words.split()), _WIDTH)}"
            lifecycle.show_progress(thread, activity)
