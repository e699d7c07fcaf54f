"""The child process: cap itself, do one job, and answer."""

import contextlib
import gc
import os
import pkgutil
import resource
import signal
import sys

from sayso_tools.builtin.data import wire
from sayso_tools.builtin.data.child import MEMORY, TOO_BIG
from sayso_tools.contract import ToolError


def main() -> None:
    incoming, outgoing = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not pass for an answer.
    os.nice(10)
    gc.disable()  # It would walk millions of rows again and again, and this process is brief.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError):  # A lower limit is in force, or the system has none.
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))

    def clean(text: str) -> str:
        wire.send(outgoing, "clean", text)
        return str(wire.receive(incoming)[0])

    job, args, cleans, seconds = wire.receive(incoming)
    signal.alarm(seconds)  # The kernel then ends this process, even if the bot is gone.
    try:
        function = pkgutil.resolve_name(f"sayso_tools.builtin.data.{job}")
        answer = "done", function(*args, clean=clean) if cleans else function(*args)
    except ToolError as error:
        answer = "error", str(error)
    except MemoryError:
        answer = "error", TOO_BIG
    except Exception as error:
        answer = "error", f"The data could not be read ({type(error).__name__})."
    wire.send(outgoing, *answer)


if __name__ == "__main__":
    main()
