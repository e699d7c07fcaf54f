"""Lets tests and pages follow the server's state without polling."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class ChangeFeed:
    def __init__(self) -> None:
        self._listeners: list[Callable[[], object]] = []

    def subscribe(self, listener: Callable[[], object]) -> Callable[[], None]:
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def announce(self) -> None:
        for listener in self._listeners.copy():
            listener()

    async def until(self, predicate: Callable[[], T | None], timeout: float) -> T:
        outcome: asyncio.Future[T] = asyncio.get_running_loop().create_future()

        # Checked inside the announcement, so that even a short-lived state is seen.
        def check() -> None:
            try:
                if not outcome.done() and (value := predicate()):
                    outcome.set_result(value)
            except Exception as error:
                outcome.set_exception(error)

        unsubscribe = self.subscribe(check)
        try:
            check()
            async with asyncio.timeout(timeout):
                return await outcome
        except TimeoutError:
            raise TimeoutError(f"Slack did not reach the awaited state in {timeout} s") from None
        finally:
            unsubscribe()
