"""Call other people's code without letting it block, cancel or end the process."""

import asyncio
import contextlib
import inspect
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from concurrent import futures
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from pydantic import TypeAdapter
from pydantic_core import to_json

from sayso_tools.support.side_loop import aside, mark_home
from sayso_tools.support.threads import start_thread

T = TypeVar("T")

_NO_RESULT = "(no result)"
_MOST_ITEMS = 5_000_000
_LONGEST_CHECK = 2.0  # Its caller may be a transaction, and Slack waits three seconds for an ack.
_SLICES = 4


async def call(
    work: Callable[[], Any],
    convert: Callable[[Any], Any] = lambda it: it,
    *,
    outlasts_cancel: bool = False,
) -> Any:
    """Run a plain or async function. Whatever it raises arrives as an ordinary Exception.

    A lazy result runs its author's code too, so it is read and converted under the same guard.

    Nothing can interrupt a plain function. With `outlasts_cancel`, the first cancellation does not
    pretend to, and the task still ends with that function's result.
    """

    def finish(result: Any) -> Any:
        if inspect.isawaitable(result) or isinstance(result, AsyncIterator):
            return result
        if isinstance(result, Iterator):
            result = _not_endless([*islice(result, _MOST_ITEMS + 1)])
        return convert(result)

    mark_home()
    try:
        if inspect.iscoroutinefunction(work):
            result = await aside(work)
        else:
            # On one thread, since a cursor may work on no other.
            result = await in_own_thread(lambda: finish(work()), outlasts_cancel=outlasts_cancel)
            if not (inspect.isawaitable(result) or isinstance(result, AsyncIterator)):
                return result
            if _is_cancelling():  # What has yet to begin can be interrupted after all.
                raise asyncio.CancelledError
        if inspect.isawaitable(result):  # A plain decorator hands back an async function's work.
            result = await aside(lambda: result)
        if isinstance(result, AsyncIterator):
            result = await aside(partial(_items_of, result))
        return (
            finish(result) if type(result) is str else await in_own_thread(lambda: finish(result))
        )
    except (Exception, GeneratorExit):
        raise
    except BaseException as error:
        if isinstance(error, asyncio.CancelledError) and _is_cancelling():
            raise
        raise _ordinary(error) from error


async def call_with_any_of(
    function: Callable[..., Any], offered: Mapping[str, Any], *, outlasts_cancel: bool = False
) -> Any:
    """Pass a function just the arguments that it names."""
    wanted = inspect.signature(function).parameters
    work = partial(function, **{name: offered[name] for name in wanted if name in offered})
    return await call(work, outlasts_cancel=outlasts_cancel)


async def in_own_thread(work: Callable[[], T], *, outlasts_cancel: bool = False) -> T:
    def attempt() -> tuple[T] | BaseException:  # An asyncio future cannot carry every exception.
        try:
            return (work(),)
        except BaseException as error:
            return error

    running = asyncio.wrap_future(start_thread(attempt))
    if outlasts_cancel:
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.shield(running)
    outcome = await running
    if isinstance(outcome, BaseException):
        raise _ordinary(outcome)
    return outcome[0]


def briefly(check: Callable[[], T], too_slow: Callable[[str], Exception]) -> T:
    """Run validators for a caller that cannot await, and so is held up for as long as they take."""
    outcome = start_thread(check)
    # In slices, so that a stall of the whole process is not held against the validators.
    if not any(futures.wait([outcome], _LONGEST_CHECK / _SLICES).done for _ in range(_SLICES)):
        raise too_slow(f"Its validators did not finish within {_LONGEST_CHECK:g} seconds.")
    if error := outcome.exception():
        raise _ordinary(error)
    return outcome.result()


def as_text(result: object) -> str:
    """Render a result for the model. The action has happened by now, so this must not fail."""
    if result is None:
        return _NO_RESULT
    if isinstance(result, str):
        return str.__str__(result)
    for render in (_as_json, str):
        with contextlib.suppress(BaseException):
            return render(result)
    return f"(a {type(result).__name__} that cannot be shown as text)"


def from_text(kind: Any, text: str) -> Any:
    """What `as_text` was given, as a value of that type. Raises ValueError."""
    if kind is str:
        return text
    adapter = TypeAdapter(kind)
    try:
        return adapter.validate_json(text)
    except ValueError:
        return adapter.validate_python(None if text == _NO_RESULT else text)


def message_of(error: BaseException) -> str:
    with contextlib.suppress(BaseException):
        return str(error)
    return ""


def _is_cancelling() -> bool:
    return bool((task := asyncio.current_task()) and task.cancelling())


async def _items_of(source: AsyncIterator[T]) -> list[T]:
    items: list[T] = []
    async for item in source:
        items.append(item)
        _not_endless(items)
    return items


def _not_endless(items: list[T]) -> list[T]:
    if len(items) > _MOST_ITEMS:
        raise ValueError(f"The result has more than {_MOST_ITEMS:,} items.")
    return items


def _as_json(result: object) -> str:
    return to_json(result, fallback=str).decode()


def _ordinary(error: BaseException) -> Exception:
    if isinstance(error, Exception):
        return error
    ordinary = RuntimeError(f"The tool raised {error!r}")
    ordinary.__cause__ = error
    return ordinary
