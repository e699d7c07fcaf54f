"""A client's call, up to the moment at which the client says that it goes ahead.

It is posted only if it needs a card. Where another call would start, it waits to be consumed.
"""

from sayso.agent.run.settle import settle
from sayso.agent.run.waits import close_wait, open_wait
from sayso.domain.notices import ClientOpening
from sayso.domain.transitions import CallState, WaitKind, WaitState
from sayso.settings import Settings
from sayso.store.tables import Call, LaneKind
from sayso.store.thread import ThreadState
from sayso_tools.support.words import spoken

OPENING = "client-opening"
"""The key of the root."""


def offer(thread: ThreadState, settings: Settings, call: Call) -> None:
    within = settings.clients[thread.row.client or ""].consume_within
    open_wait(thread, WaitKind.CONSUMPTION, call, timeout=within)
    thread.outbox.amend(OPENING, line=call.line, is_approved=True)


def prepare_for_card(thread: ThreadState, call: Call) -> bool:
    """Whether there is a root for it yet. If not, the loop is woken once there is."""
    if offered := thread.open_wait(WaitKind.CONSUMPTION):
        close_wait(thread, offered, WaitState.WITHDRAWN)
    opening = ClientOpening(client=thread.row.client or "", line=call.line)
    thread.outbox.send(opening, None, OPENING)  # Or else it mends the root, as after an edit.
    return thread.run.thread_ts is not None


def take_opening(thread: ThreadState, ts: str) -> None:
    if run := thread.latest_run():
        run.thread_ts = run.thread_ts or ts
        thread.wake(LaneKind.LOOP)


def do_without_opening(thread: ThreadState, why: str) -> None:
    for call in thread.calls([CallState.PENDING]):
        if thread.run.thread_ts is None:
            reason = f"Slack refused the message that asks for it ({spoken(why)})."
            settle(thread, call, CallState.REFUSED, reason)
            thread.wake(LaneKind.LOOP)
