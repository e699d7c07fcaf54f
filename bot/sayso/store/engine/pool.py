"""The threads that transactions run on. Unlike an executor's, they take urgent work first."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

Callback = Callable[[], None]


class Pool:
    def __init__(self, size: int) -> None:
        self._urgent: deque[Callback] = deque()
        self._usual: deque[Callback] = deque()
        self._tickets: SimpleQueue[bool] = SimpleQueue()  # One for each job. False ends a thread.
        self._threads = [threading.Thread(target=self._serve, daemon=True) for _ in range(size)]
        for thread in self._threads:
            thread.start()

    def run(
        self, work: Callable[[], tuple[T, Iterable[Callback]]], *, urgent: bool = False
    ) -> asyncio.Future[T]:
        """The callbacks that the work returns run on the loop, even if nobody waits any longer."""
        loop, context = asyncio.get_running_loop(), copy_context()
        answer: asyncio.Future[T] = loop.create_future()

        def settle(outcome: Callable[[Any], None], value: object) -> None:
            if not answer.cancelled():
                outcome(value)

        def succeed(result: T, callbacks: Iterable[Callback]) -> None:
            settle(answer.set_result, result)
            for callback in callbacks:
                callback()

        def job() -> None:
            try:
                if not answer.cancelled():
                    loop.call_soon_threadsafe(succeed, *context.run(work), context=context)
            except BaseException as error:
                with suppress(RuntimeError):  # The loop has closed.
                    loop.call_soon_threadsafe(settle, answer.set_exception, error)

        (self._urgent if urgent else self._usual).append(job)
        self._tickets.put(True)
        return answer

    def _serve(self) -> None:
        while self._tickets.get():
            try:
                job = self._urgent.popleft()
            except IndexError:
                job = self._usual.popleft()
            job()

    def close(self) -> None:
        """After the work in hand."""
        for _ in self._threads:
            self._tickets.put(False)
        for thread in self._threads:
            thread.join()
