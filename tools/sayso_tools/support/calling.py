"""Call other people's code without letting it block, cancel or end the process."""

import asyncio
import contextlib
import contextvars
import inspect
import threading
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pydantic_core import to_json

T = TypeVar("T")


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Run a plain or async function. Whatever it raises arrives as an ordinary Exception."""
    try:
        if inspect.iscoroutinefunction(function):
            return await function(*args, **kwargs)
        result = await in_own_thread(lambda: function(*args, **kwargs))
        # A plain decorator around an async function hands back its coroutine.
        return await result if inspect.isawaitable(result) else result
    except (Exception, GeneratorExit):
        raise
    except BaseException as error:
        task = asyncio.current_task()
        if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
            raise
        raise _ordinary(error) from error


async def call_with_any_of(function: Callable[..., Any], offered: Mapping[str, Any]) -> Any:
    """Pass a function just the arguments that it names."""
    wanted = inspect.signature(function).parameters
    return await call(function, **{name: offered[name] for name in wanted if name in offered})


async def in_own_thread(work: Callable[[], T]) -> T:
    """Run on a new daemon thread: work that hangs neither fills a pool nor delays exit."""
    loop = asyncio.get_running_loop()
    finished = asyncio.Event()
    results: list[T] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)
        with contextlib.suppress(RuntimeError):  # The loop may have closed meanwhile.
            loop.call_soon_threadsafe(finished.set)

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(run,), name="sayso-tool", daemon=True).start()
    await finished.wait()
    if errors:
        raise _ordinary(errors[0])
    return results[0]


def as_text(result: object) -> str:
    """Render a result for the model. The action has happened by now, so this must not fail."""
    if result is None:
        return "(no result)"
    if isinstance(result, str):
        return str.__str__(result)
    for render in (_as_json, str):
        with contextlib.suppress(BaseException):
            return render(result)
    return f"(a {type(result).__name__} that cannot be shown as text)"


def _as_json(result: object) -> str:
    return to_json(result, fallback=str).decode()


def _ordinary(error: BaseException) -> Exception:
    if isinstance(error, Exception):
        return error
    ordinary = RuntimeError(f"The tool raised {error!r}")
    ordinary.__cause__ = error
    return ordinary
