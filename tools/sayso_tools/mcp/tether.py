"""Runs a server so that it, and all that it starts, ends with the bot, however the bot ends.

This is a script, started as the leader of a new process group. Its standard error is a socket
whose other end only the bot holds.
"""

import os
import select
import signal
import subprocess
import sys
import threading
import time

_GRACE = 1


def _end_with_the_bot() -> None:
    select.select([sys.stderr], [], [])  # The bot never writes, so this is its end closing.
    os.killpg(0, signal.SIGTERM)
    time.sleep(_GRACE)
    os.killpg(0, signal.SIGKILL)


def _run(command: list[str]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # Outlast the server, to clear up after it.
    try:
        server = subprocess.Popen(command)
        threading.Thread(target=_end_with_the_bot, daemon=True).start()
        print(f"\n(exit code {server.wait()})", file=sys.stderr, flush=True)
    except OSError as error:
        print(f"Cannot run {command[0]}: {error.strerror}.", file=sys.stderr, flush=True)
    finally:
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    _run(sys.argv[1:])
