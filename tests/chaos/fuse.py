"""Killing a forked process at a chosen commit. The product has no hook for that."""

import os
import signal
from pathlib import Path

from sayso.store.engine.database import Transaction
from sayso.store.engine.query import Query

FUSE = "fuse"


def crash_at_a_commit():
    """While the fuse says `3 before`, die before the third commit that writes, and remove it."""
    commit, fuse, commits = Transaction.commit, Path(FUSE), 0

    def noticed(tx, statement, parameters, run=Transaction._run):
        if not isinstance(statement, Query):
            tx.has_written = True
        return run(tx, statement, parameters)

    def counted(tx):
        nonlocal commits
        tx.flush()
        if not (hasattr(tx, "has_written") and fuse.exists()):
            commit(tx)
            return
        commits += 1
        number, side = fuse.read_text().split()
        if commits != int(number) or side == "after":
            commit(tx)
        if commits == int(number):
            fuse.unlink()
            os.kill(os.getpid(), signal.SIGKILL)

    Transaction._run, Transaction.commit = noticed, counted
