"""A daemon thread for each piece of work: what hangs neither fills a pool nor delays exit."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def start_thread(work: Callable[[], T]) -> Future[T]:
    outcome: Future[T] = Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(run,), name="sayso-work", daemon=True).start()
    return outcome


class Unpooled(ThreadPoolExecutor):
    """As an event loop's default executor, it serves `asyncio.to_thread` and name look-ups."""

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return start_thread(lambda: fn(*args, **kwargs))
