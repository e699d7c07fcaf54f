"""Ending the process on time, whatever a tool has left running."""

import os
import sys
import threading
from contextlib import suppress

_CLEAN_UP = 2
_EXIT = 5


def leave_soon(code: int) -> None:
    """Python waits for threads at exit, such as those of a pool that a tool made for itself."""
    if side_loop := sys.modules.get("sayso_tools.support.side_loop"):  # Or no tool has run.
        side_loop.let_finish(_CLEAN_UP)
    for stream in filter(None, [sys.stdout, sys.stderr]):  # One that was closed is None.
        with suppress(OSError, ValueError):
            stream.flush()
    deadline = threading.Timer(_EXIT, os._exit, [code])
    deadline.daemon = True
    deadline.start()
