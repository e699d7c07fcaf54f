"""Child processes, and all that they start, end with their parent, however that ends.

This file is also a script, for a child that a library starts without telling us its id. That runs
without site-packages, so only the standard library may be imported here.
"""

import os
import select
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Its input closes when this process ends. TERM is a chance to remove locks and temporary files.
_GUARD = "read _; kill -TERM -$1 && { sleep 1; kill -KILL -$1; }"


@contextmanager
def tethered(group: int) -> Iterator[None]:
    """End that process group if this process dies inside the block."""
    with subprocess.Popen(
        ["/bin/sh", "-c", _GUARD, "sayso-tether", str(group)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={},
        start_new_session=True,  # Out of reach of a signal for our own group, such as Ctrl-C.
    ) as guard:
        try:
            yield
        finally:
            guard.kill()


def through_script(*command: str) -> list[str]:
    """Start this in a new group, with a socket for stderr whose other end only the caller holds."""
    return [sys.executable, "-I", "-S", __file__, *command]


def _die_with_the_parent() -> None:
    select.select([sys.stderr], [], [])  # The parent never writes, so this is its end closing.
    os._exit(1)


def _run(command: list[str]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # Outlast the child, to clear up after it.
    try:
        with tethered(os.getpgrp()):
            child = subprocess.Popen(command)
            threading.Thread(target=_die_with_the_parent, daemon=True).start()
            print(f"\n(exit code {child.wait()})", file=sys.stderr, flush=True)
    except OSError as error:
        print(f"Cannot run {command[0]}: {error.strerror}.", file=sys.stderr, flush=True)
    finally:
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    _run(sys.argv[1:])
