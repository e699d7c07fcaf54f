"""Stopping a run, ahead of everything that is queued or under way."""

from collections.abc import Sequence

from sayso.agent.run import lifecycle
from sayso.agent.run.asks import asks_in, first_asked_at, said_at
from sayso.agent.run.jobs import give_up_on, open_jobs
from sayso.agent.run.receipts import as_it_stands
from sayso.authority.people import may_steer
from sayso.domain.inputs import Message, Stop
from sayso.domain.notices import Hint, Summary
from sayso.domain.transitions import CallState, StopReason
from sayso.store.tables import Call, InboxItem, InboxState, LaneKind, Run, Wait, new_id
from sayso.store.thread import ThreadState

_CAUGHT_BY_IT = (
    "A stop from before your last message reached me late, and stopped that too. "
    "Ask again if need be."
)


def stop_on_arrival(thread: ThreadState, request: InboxItem) -> None:
    """A stop that needs no look-up takes effect as it is stored. Intake deals with any other."""
    run = thread.live_run
    if run is None or request.user is None or not is_meant_for(run, request):
        return
    if may_steer(request.user, run.requesters, oversees=False) and not thread.row.client:
        stop_run(thread, request)


def is_meant_for(run: Run, request: InboxItem) -> bool:
    """A stop can arrive late, or come from an old button."""
    if isinstance(click := request.input, Stop) and click.run_id:
        return click.run_id == run.id
    return request.sent_at.timestamp() >= first_asked_at(run)


def stop_run(thread: ThreadState, request: InboxItem) -> None:
    lifecycle.note_stop(thread, request, lifecycle.ANYONE)
    _tell_those_looking_elsewhere(thread, request)
    rows = [call for call in thread.calls([CallState.RUNNING]) if call.is_row]
    if rows and not (thread.run.stopped_by or thread.open_waits(rows[0])):
        # Some row is nearly always running, and to cut it off would leave its outcome unknown.
        thread.run.stopped_by = request.user
        lifecycle.show_progress(thread, "Stopping after this row. Stop again to leave it at once")
    else:
        thread.revoke(LaneKind.LOOP)
        lifecycle.finish(thread, StopReason.STOPPED, by=request.user)
    request.state = InboxState.OVERHEARD
    request.line = f"[{request.user} stopped the run. Drop what was asked before this.]"


def jobs_meant_by(thread: ThreadState, request: InboxItem) -> list[Wait]:
    """Those that would wake the thread, although the run that started them may have finished."""
    runs = {job: thread.get(Run, job.run_id) for job in open_jobs(thread) if not job.is_unwanted}
    return [job for job, run in runs.items() if is_meant_for(run, request)]


def stop_jobs(thread: ThreadState, jobs: Sequence[Wait], by: str) -> None:
    calls = [thread.get(Call, job.call_id) for job in jobs]
    for job in jobs:
        give_up_on(thread, job)
    run = thread.get(Run, jobs[0].run_id)
    stopped = Summary(
        stop_reason=StopReason.STOPPED,
        markdown="",
        detail="",
        stopped_by=by,
        receipt=[as_it_stands(thread, call) for call in calls],
        wait_id=None,
        starter=run.starter,
        run_id=run.id,
    )
    thread.outbox.send(stopped, run.thread_ts)
    thread.inbox.note(f"stopped:{new_id()}", f"[{by} stopped what was waiting. Do not go on.]")


def stop_for_change(thread: ThreadState, change: InboxItem, what_happened: str) -> None:
    thread.revoke(LaneKind.LOOP)
    lifecycle.finish(thread, StopReason.STOPPED, detail=f"{what_happened}, so I stopped.")
    change.state = InboxState.OVERHEARD
    change.line = f"[{what_happened}, which stopped the run. Drop what it asked for.]"


def _tell_those_looking_elsewhere(thread: ThreadState, request: InboxItem) -> None:
    stop, under = request.input, thread.run.thread_ts
    if isinstance(stop, Message) and stop.root != under:  # At the top of a DM.
        thread.outbox.send(Hint(to=stop.user, text="Stopped.", people=[]), stop.root)
    # A message that the model has yet to read starts a run of its own.
    unread = {item.sent_at.timestamp() for item in thread.inbox.items(InboxState.HEARD)}
    for ask in asks_in(thread.run):
        if said_at(ask) > request.sent_at.timestamp() and said_at(ask) not in unread:
            hint = Hint(to=ask.user, text=_CAUGHT_BY_IT, people=[])
            thread.outbox.send(hint, ask.root or under, f"late:{request.id}:{ask.user}")
