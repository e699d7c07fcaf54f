"""The threads that transactions run on."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")

Callback = Callable[[], None]


class Pool:
    def __init__(self, size: int) -> None:
        self._threads = ThreadPoolExecutor(size)
        self._urgent: deque[Callback] = deque()
        self._usual: deque[Callback] = deque()

    def run(
        self, work: Callable[[], tuple[T, Iterable[Callback]]], *, urgent: bool = False
    ) -> asyncio.Future[T]:
        """The callbacks that the work returns run on the loop, even if nobody waits any longer."""
        loop, context = asyncio.get_running_loop(), copy_context()
        answer: asyncio.Future[T] = loop.create_future()

        def succeed(result: T, callbacks: Iterable[Callback]) -> None:
            if not answer.cancelled():
                answer.set_result(result)
            for callback in callbacks:
                callback()

        def fail(error: BaseException) -> None:
            if not answer.cancelled():
                answer.set_exception(error)

        def job() -> None:
            try:
                if not answer.cancelled():
                    loop.call_soon_threadsafe(succeed, *context.run(work), context=context)
            except BaseException as error:
                loop.call_soon_threadsafe(fail, error)

        (self._urgent if urgent else self._usual).append(job)
        self._threads.submit(self._do_one)
        return answer

    def _do_one(self) -> None:
        try:
            job = self._urgent.popleft()
        except IndexError:
            job = self._usual.popleft()
        job()

    def close(self) -> None:
        self._threads.shutdown()
