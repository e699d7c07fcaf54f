"""What is done to a forked process before it starts. The product has no hooks for any of it."""

import os
import signal
from pathlib import Path

from sayso.agent.batch import Batch
from sayso.domain.transitions import CallState
from sayso.store.engine.database import Transaction
from sayso.store.engine.query import Query
from sayso.store.lanes.leases import Lease
from sayso.store.thread import ThreadState
from sayso_handlers.slack.outbound.duplicates import Posted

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


def no_started_mark():
    """A call that was cut off looks as if it had never begun."""

    def recover(batch):
        for call in batch._calls:
            if call.state is CallState.RUNNING:
                call.state = CallState.PENDING

    _replace(Batch, "recover", recover)


def no_fencing_check():
    _replace(Lease, "_open", lambda lease, tx: ThreadState(tx, lease.thread_id, lease.kind))


def no_post_check():
    async def find(*_, **__):
        return None

    _replace(Posted, "find", find)


def _replace(owner, name, mutant):
    assert hasattr(owner, name)  # After a renaming, the mutation would silently do nothing.
    setattr(owner, name, mutant)
