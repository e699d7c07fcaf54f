"""Under `make coverage`, every Python process imports this as it starts.

SIGKILL would lose what a process has measured. So the tests send SIGUSR2, on which it saves that
and then kills itself.
"""

import os
import signal


def _save_and_die(*_):
    import coverage

    try:
        coverage.Coverage.current().save()
    finally:
        os.kill(os.getpid(), signal.SIGKILL)


signal.signal(signal.SIGUSR2, _save_and_die)
