"""What happens to a wait as time passes. The times are on record, so they outlive a restart."""

from datetime import datetime

from sayso.agent import undoing
from sayso.agent.definition.definition import Definition
from sayso.agent.run.settle import abandon_wait
from sayso.agent.run.waits import WORDING
from sayso.domain.events import EventKind
from sayso.domain.notices import Nudge
from sayso.domain.transitions import WaitState
from sayso.store.tables import Call, Wait
from sayso.store.thread import ThreadState


def expire(thread: ThreadState, by: datetime) -> None:
    """Called before each input with the time that it came, so a late timer lets no click in."""
    for wait in thread.open_waits():
        if wait.state is WaitState.OPEN and wait.due_at and wait.due_at <= by:
            abandon_wait(thread, wait, WaitState.EXPIRED, f"{WORDING[wait.kind].lapse}.")


def fire_timers(thread: ThreadState, definition: Definition) -> datetime | None:
    """Do what is due, and return when something next will be."""
    expire(thread, thread.now)
    times = [undoing.tend(thread, definition)] if thread.row.undoes else []
    for wait in thread.open_waits():
        if wait.remind_at and wait.remind_at <= thread.now:
            wait.remind_at = None
            _remind(thread, wait)
        if wait.escalate_at and wait.escalate_at <= thread.now:
            wait.escalate_at = None
            call = thread.get(Call, wait.call_id)
            call.escalated = True  # The loop sees the new terms, and tells those whom they add.
            thread.log_event(EventKind.ESCALATED, call=call)
        times += [wait.remind_at, wait.escalate_at, wait.due_at]
    return min(filter(None, times), default=None)


def _remind(thread: ThreadState, card: Wait) -> None:
    signed = {response.user for response in thread.responses(card)}
    line = thread.get(Call, card.call_id).line
    thread.outbox.refresh(card.id)
    for channel, thread_ts in thread.outbox.places(card.id):
        people = card.awaiting if channel == thread.channel else [channel]
        if people := [member for member in people if member not in signed]:
            thread.outbox.send(
                Nudge(why="reminder", line=line, people=people), thread_ts, channel=channel
            )
