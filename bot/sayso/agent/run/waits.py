"""Waits: the one way in which a run pauses. A wait's messages always show where it stands.

A call with an open wait of any kind does not start, and a call that settles withdraws its waits.
"""

from datetime import timedelta
from typing import NamedTuple

from sayso.domain.events import EventKind
from sayso.domain.notices import CardGroup, Standing
from sayso.domain.transitions import Transition, WaitKind, WaitState, move
from sayso.store.tables import Call, LaneKind, Wait
from sayso.store.thread import ThreadState

CARD_GROUP = "cards:"
"""Starts the key of an Approve all message."""


class Wording(NamedTuple):
    awaited: str
    """Follows "Waiting for"."""
    lapse: str
    """Why it expired, without a full stop."""
    transition: Transition


# An offer to continue is not here, since it holds up no call.
WORDING = {
    WaitKind.QUESTION: Wording("an answer", "Nobody replied", Transition.ASK),
    WaitKind.APPROVAL: Wording("approval", "Nobody replied", Transition.CONFIRM),
    WaitKind.CHECKPOINT: Wording(
        "a decision on the remaining rows", "Nobody replied", Transition.ASK
    ),
    WaitKind.SIGN_IN: Wording("someone to sign in", "Nobody signed in", Transition.ASK),
    WaitKind.VISIT: Wording("someone to open a page", "Nobody opened the page", Transition.ASK),
    WaitKind.RELEASE: Wording("a result to be shared", "Nobody replied", Transition.ASK),
    WaitKind.CONSUMPTION: Wording("a program to act", "It was not used", Transition.WAIT),
    WaitKind.JOB: Wording("a job to end", "The job did not report back", Transition.WAIT),
    WaitKind.TIMER: Wording("some time to pass", "The time is up", Transition.WAIT),
    WaitKind.TURN: Wording("another run to finish", "Its turn never came", Transition.WAIT),
}


_IN_PRIVATE = (WaitKind.SIGN_IN, WaitKind.VISIT, WaitKind.RELEASE)


def status_key(wait: Wait) -> str:
    """Of what the thread is shown of a wait whose own notice goes to one person."""
    return f"status-of:{wait.id}"


def waiting_for(thread: ThreadState, call: Call | None = None) -> Wait | None:
    """The wait that holds up a call, or else any call. Of several, the first in WORDING."""
    waits = [wait for wait in thread.open_waits(call) if wait.call_id]
    return min(waits, key=lambda wait: [*WORDING].index(wait.kind), default=None)


def withdraw_waits(thread: ThreadState, call: Call, why: str) -> None:
    for wait in thread.open_waits(call):
        close_wait(thread, wait, WaitState.WITHDRAWN, note=why)


def open_wait(
    thread: ThreadState, kind: WaitKind, call: Call | None = None, *, timeout: float | None = None
) -> Wait:
    wait = Wait(
        thread_id=thread.id,
        run_id=(thread.run_of(call) if call else thread.run).id,
        kind=kind,
        call_id=call.id if call else None,
        revision=call.revision if call else None,
        opened_at=thread.now,
    )
    if timeout is not None:
        wait.due_at = thread.now + timedelta(seconds=timeout)
        thread.wake(LaneKind.INTAKE, wait.due_at)
    return thread.add(wait)


def close_wait(
    thread: ThreadState,
    wait: Wait,
    state: WaitState,
    *,
    by: str | None = None,
    note: str = "",
    was_edited: bool = False,
) -> None:
    wait.state, wait.closed_at = move(wait.state, state), thread.now
    if by:
        wait.decided_by = by
        if state is not WaitState.APPROVED:  # An approval is on record as a signature already.
            thread.respond(wait, by, state, groups=())
    call = thread.get(Call, wait.call_id) if wait.call_id else None
    thread.log_event(
        EventKind.WAIT_CLOSED,
        call=call,
        actor=by,
        wait=wait.kind,
        state=state,
        revision=wait.revision,
        note=note,
    )
    standing = Standing(
        state=state, by=wait.decided_by, at=thread.now, note=note, was_edited=was_edited
    )
    thread.outbox.amend(wait.id, standing=standing)
    if wait.kind in _IN_PRIVATE:
        thread.outbox.amend(status_key(wait), standing=standing)
    if wait.kind is WaitKind.APPROVAL:
        _update_card_groups(thread, wait)


def _update_card_groups(thread: ThreadState, closed: Wait) -> None:
    for key in thread.outbox.keys(CARD_GROUP):
        group = thread.outbox.notice(key)
        if not isinstance(group, CardGroup) or closed.id not in dict(group.cards):
            continue
        if not any(wait.id in dict(group.cards) for wait in thread.open_waits()):
            thread.outbox.amend(key, is_open=False)
        elif closed.state is WaitState.WITHDRAWN:
            thread.outbox.amend(key, has_changed=True)
