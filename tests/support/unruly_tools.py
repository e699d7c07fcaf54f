"""Tools that would take the process down with them, if they were let."""

import asyncio
import json
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from sayso import tool

HOME = Path(__file__).parent
SHARED_LOCK = asyncio.Lock()


def hang(_=None):
    with (HOME / "hung").open("a") as marks:
        marks.write("x")
    threading.Event().wait()


@tool(risk="read", timeout="1s")
async def hang_in_the_default_pool(number: int) -> str:
    """Never return."""
    await asyncio.gather(*(asyncio.to_thread(hang) for _ in range(6)))


@tool(risk="read")
async def use_the_default_pool() -> str:
    """Return enough for Sayso to need a thread too."""
    return await asyncio.to_thread(lambda: "a line\n" * 10_000)


@tool(risk="read", timeout="10m")
async def hang_in_its_own_pool() -> str:
    """Never return."""
    try:
        await asyncio.get_running_loop().run_in_executor(ThreadPoolExecutor(), hang)
    finally:
        await asyncio.sleep(0.05)
        (HOME / "cleaned-up").touch()


@tool(risk="read", timeout="10m")
async def ignore_cancellation() -> str:
    """Never return."""
    threading.Thread(target=hang, daemon=False).start()
    while True:
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            continue


@tool(risk="read")
async def exit_in_a_child_task() -> str:
    """Exit."""

    async def child():
        sys.exit(3)

    await asyncio.create_task(child())


@tool(risk="read")
async def exit_in_a_callback() -> str:
    """Exit, and go on."""
    asyncio.get_running_loop().call_soon(sys.exit, 3)
    await asyncio.sleep(0.01)
    return "went on"


@tool(risk="read", timeout="1s")
def slow_generator():
    """Return at once, with all of the work still to do."""
    return (hang() for _ in range(2))


@tool(risk="read", timeout="1s")
async def slow_to_show():
    """Return something whose text never comes."""
    return type("Slow", (), {"__str__": hang})()


@tool(risk="read", timeout="1s")
async def block_the_loop() -> str:
    """Never await."""
    hang()


@tool(risk="read", timeout="10m")
async def block_the_loop_for_long() -> str:
    """Never await."""
    hang()


@tool(risk="read")
def slow_validator(name: Annotated[str, AfterValidator(hang)]) -> str:
    """Never get past the arguments."""


@tool(risk="write")
def failing_generator():
    """Fail after returning."""
    return (1 / number for number in (1, 0))


@tool(risk="read")
async def share_a_lock(number: int) -> str:
    """Use something that is bound to one event loop."""
    async with SHARED_LOCK:
        await asyncio.sleep(0.05)
    return "had it"


@tool(risk="read")
def read_a_json_log() -> dict:
    """Return JSON inside JSON."""
    return {"line": json.dumps({"password": os.environ["DB_PASSWORD"]})}


def slow_approvers():
    return (hang() for _ in range(2))


@tool(risk="write")
def step_the_clock_back() -> str:
    """By an hour, for this process alone."""
    from datetime import datetime, timedelta

    class Kind(type):
        def __instancecheck__(cls, value):
            return isinstance(value, datetime)

    class Earlier(datetime, metaclass=Kind):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) - timedelta(hours=1)

    for name, module in [*sys.modules.items()]:
        if name != "datetime" and vars(module).get("datetime") is datetime:
            module.datetime = Earlier
    time.time = lambda true=time.time: true() - 3600
    return "stepped"
