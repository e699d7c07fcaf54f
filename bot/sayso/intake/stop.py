"""Stopping a run, ahead of everything that is queued or under way."""

from sayso.agent.run import lifecycle
from sayso.authority.people import may_steer
from sayso.domain.inputs import Stop
from sayso.domain.transitions import StopReason
from sayso.store.tables import InboxItem, InboxState, LaneKind, Run
from sayso.store.thread import ThreadState


def stop_on_arrival(thread: ThreadState, request: InboxItem) -> None:
    """A stop that needs no look-up takes effect as it is stored. Intake deals with any other."""
    run = thread.live_run
    if run is None or request.user is None or not is_meant_for(run, request):
        return
    if may_steer(request.user, run.requesters, oversees=False):
        stop_run(thread, request)


def is_meant_for(run: Run, request: InboxItem) -> bool:
    """A stop can arrive late, or come from an old button."""
    if isinstance(click := request.input, Stop) and click.run_id:
        return click.run_id == run.id
    return request.sent_at >= run.asked_at


def stop_run(thread: ThreadState, request: InboxItem) -> None:
    thread.revoke(LaneKind.LOOP)
    lifecycle.note_stop(thread, request, lifecycle.ANYONE)
    lifecycle.finish(thread, StopReason.STOPPED, by=request.user)
    request.state = InboxState.OVERHEARD
    request.line = f"[{request.user} stopped the run. Drop what was asked before this.]"


def stop_for_deletion(thread: ThreadState, deletion: InboxItem) -> None:
    thread.revoke(LaneKind.LOOP)
    lifecycle.finish(thread, StopReason.STOPPED, detail="The request was deleted, so I stopped.")
    deletion.state = InboxState.OVERHEARD
    deletion.line = "[The request was deleted, which stopped the run. Drop what it asked for.]"
