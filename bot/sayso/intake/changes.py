"""What the edit, the deletion or the late preview of a message does to the run."""

from sayso.agent.definition.prompt import quote
from sayso.agent.run import lifecycle
from sayso.agent.run.asks import add_ask, asks_behind, asks_in
from sayso.agent.run.jobs import give_up_on, is_awaited, open_jobs
from sayso.agent.run.settle import settle
from sayso.agent.run.waits import close_wait
from sayso.domain.events import EventKind
from sayso.domain.inputs import Message
from sayso.domain.notices import Ask
from sayso.domain.transitions import CallState, WaitKind, WaitState
from sayso.intake.incoming import Incoming
from sayso.intake.stop import stop_for_change
from sayso.store.tables import Call, InboxState, Origin, Run
from sayso.store.thread import ThreadState

CHANGES = {
    "edited": "edited an earlier message",
    "deleted": "deleted an earlier message",
    "unfurled": "an earlier message, now with its previews",
}
_LATE_PREVIEW = "I had finished before Slack showed the preview. Ask again and I will read it."


def ask_behind(thread: ThreadState, change: Message) -> Ask | None:
    asks = asks_in(run) if (run := thread.latest_run()) else []
    return next((ask for ask in asks if ask.ts == change.changed_ts), None)


def take_change(incoming: Incoming, change: Message, text: str) -> bool:
    """A change to what a run was asked is heard like a new message. False for any other."""
    thread, run = incoming.thread, incoming.thread.live_run
    ask = ask_behind(thread, change)
    if change.change != "unfurled":
        _drop_what_was_to_follow(thread, change)
    if run is None:
        if ask:
            _take_late_change(incoming, change)
        return False
    is_request = run.origin is Origin.PERSON and ask and ask.ts == run.asks[0]["ts"]
    is_thread = change.changed_ts == run.thread_ts and not change.leaves_stub
    if change.change == "deleted" and (is_request or is_thread):
        stop_for_change(thread, incoming.item, "The request was deleted")
    elif (ask is None and not _may_bear_on(run, change)) or (
        ask and float(change.ts) < float(ask.version or 0)
    ):
        return False
    elif change.change != "edited" or incoming.is_within_rate():
        _hear_change(incoming, change, text, ask)
    else:
        stop_for_change(thread, incoming.item, "The request was edited past the limit on messages")
    return True


def _drop_what_was_to_follow(thread: ThreadState, change: Message) -> None:
    """A job can outlast the run that heard the message."""
    for job in open_jobs(thread):
        call = thread.get(Call, job.call_id)
        is_over = thread.get(Run, job.run_id).ended_at and not is_awaited(call)
        if is_over and any(ask.ts == change.changed_ts for ask in asks_behind(thread, call)):
            give_up_on(thread, job)


def _may_bear_on(run: Run, change: Message) -> bool:
    """A request such as "do this" rests on what its author wrote before."""
    is_own_edit = change.change == "edited" and not change.app and change.user in run.requesters
    return is_own_edit and not change.addresses_other and not change.is_past


def _take_late_change(incoming: Incoming, change: Message) -> None:
    thread = incoming.thread
    if change.change == "unfurled":
        incoming.hint(_LATE_PREVIEW, key=f"unfurled:{change.changed_ts}")
        return
    if offer := thread.open_wait(WaitKind.CONTINUE):
        close_wait(thread, offer, WaitState.WITHDRAWN, note=f"The request was {change.change}.")
    if change.change == "edited":
        incoming.hint("I had finished by the time of your edit. Send it anew to ask again.")


def _hear_change(incoming: Incoming, change: Message, text: str, ask: Ask | None) -> None:
    thread, user = incoming.thread, ask.user if ask else change.user
    lifecycle.take_input(thread, requester=user)
    add_ask(thread, user, text, incoming.item)
    thread.log_event(EventKind.HEARD, actor=user, text=text, change=change.change)
    incoming.item.words = text
    manner, shown = "to you, edited an earlier message, which now reads", text
    if ask and change.change == "deleted":  # Not "to you", which the model is told to act on.
        manner, shown = "deleted an earlier message, which no longer stands", ask.text
    elif change.change == "unfurled":
        manner = f"to you, {CHANGES['unfurled']}"
    incoming.pass_on(
        InboxState.HEARD, quote(incoming.sender.shown, manner, incoming.item.sent_at, shown)
    )
    if ask and change.change != "unfurled":
        for call in thread.calls([CallState.PENDING, CallState.HELD]):
            if any(answer.startswith(ask.text) for answer in call.answers):
                settle(thread, call, CallState.SKIPPED, "An answer to its question has changed.")
