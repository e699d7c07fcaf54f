"""Opening and closing waits. A wait's messages always show where it stands."""

from sayso.notices import Standing
from sayso.store.tables import Call, Wait
from sayso.store.thread import ThreadState
from sayso.transitions import WaitKind, WaitState, move


def open_wait(
    thread: ThreadState, kind: WaitKind, call: Call | None = None, basis: str = ""
) -> Wait:
    wait = Wait(
        thread_id=thread.id,
        run_id=thread.run.id,
        kind=kind,
        call_id=call.id if call else None,
        revision=call.revision if call else None,
        basis=basis,
        opened_at=thread.now,
    )
    return thread.add(wait)


def close_wait(
    thread: ThreadState, wait: Wait, state: WaitState, *, by: str | None = None, note: str = ""
) -> None:
    wait.state, wait.closed_at = move(wait.state, state), thread.now
    if by:
        wait.decided_by = by
        if state is not WaitState.APPROVED:  # An approval is on record as a signature already.
            thread.respond(wait, by, state, groups=())
    thread.record("wait_closed", actor=by, wait=wait.kind, state=state)
    standing = Standing(state=state, by=wait.decided_by, at=thread.now, note=note)
    thread.amend(wait.id, standing=standing)
