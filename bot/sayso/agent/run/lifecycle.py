"""The life of a run: starting, pausing, finishing, and showing people which it is."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sayso.agent.run.alerts import alert_admins
from sayso.agent.run.clients import OPENING
from sayso.agent.run.jobs import (
    give_up_on,
    is_awaited,
    is_stopped_with_the_run,
    open_jobs,
    set_aside,
)
from sayso.agent.run.receipts import receipt
from sayso.agent.run.settle import ENDS_WITH_ITS_RUN, lost_result, settle
from sayso.agent.run.trace import show_trace
from sayso.agent.run.waits import WORDING, close_wait, open_wait
from sayso.domain.events import EventKind
from sayso.domain.ids import is_dm, is_group
from sayso.domain.inputs import Message
from sayso.domain.notices import Alert, HandOver, MovedOn, Progress, Status, Summary
from sayso.domain.transitions import (
    CallState,
    RunStatus,
    StopReason,
    Transition,
    WaitKind,
    WaitState,
    move,
)
from sayso.settings import ChannelSettings
from sayso.store.tables import Call, InboxItem, InboxState, LaneKind, Origin, Run, Wait
from sayso.store.tables.rows import assign, values_of
from sayso.store.thread import ThreadState
from sayso.store.working_state import working_state

ANYONE = "*"
_PROGRESS_WAITS = timedelta(seconds=4)  # Work that is over by then shows none.
_JOINED = "joined:"
_MAY_CONTINUE = (
    StopReason.TURN_CAP,
    StopReason.NO_PROGRESS,
    StopReason.FAILED,
    StopReason.EXPIRED,
    StopReason.LOW_CONFIDENCE,
    StopReason.BUDGET,
)
_CARRIED_OVER = {"requesters", "asks", "plan", "steps_done", "accepted", "gaps", "critique"}
_LAST_TRANSITION = {StopReason.DONE: Transition.ACCEPT, StopReason.ESCALATED: Transition.ESCALATE}


def start(
    thread: ThreadState,
    starter: str,
    request: str,
    thread_ts: str | None,
    asked_at: datetime,
    origin: Origin = Origin.PERSON,
) -> None:
    if offer := thread.open_wait(WaitKind.CONTINUE):
        close_wait(thread, offer, WaitState.WITHDRAWN, note="The conversation has moved on.")
    run = Run(
        thread_id=thread.id,
        thread_ts=thread_ts,
        starter=starter,
        requesters=[starter] if starter else [],
        origin=origin,
        request=request,
        asked_at=asked_at,
        started_at=thread.now,
    )
    thread.live_run = thread.add(run)
    client: dict[str, Any] = {"client": thread.row.client} if thread.row.client else {}
    thread.log_event(
        EventKind.RUN_STARTED, actor=starter or None, request=request, origin=origin, **client
    )
    _show_status(thread, run.status)


def carry_on(
    thread: ThreadState, ended: Run, asked_at: datetime, thread_ts: str | None = None
) -> None:
    """The starter stays, so that going on is no way to become the approver."""
    start(
        thread, ended.starter, ended.request, thread_ts or ended.thread_ts, asked_at, ended.origin
    )
    assign(thread.run, **values_of(ended, *_CARRIED_OVER))
    take_input(thread)


def take_input(thread: ThreadState, *, requester: str | None = None) -> None:
    """A person has spoken or clicked, so the run's allowances start again."""
    run = thread.run
    run.turns_since_input = run.idle_turns = run.rejections = run.sleeps = 0
    if requester:
        run.heard_turn = run.turns
    thread.row.active_at = thread.now
    if requester and requester not in run.requesters:
        run.requesters = [*run.requesters, requester]


def note_newcomer(thread: ThreadState, user: str) -> None:
    thread.inbox.note(
        f"{_JOINED}{thread.run.id}:{user}",
        f"[Tools still act for {thread.run.starter}, who started this run. "
        f"For a tool to act for {user}, they must ask in a thread of their own.]",
    )


def reply_under(thread: ThreadState, thread_ts: str) -> None:
    """In a DM, the conversation follows the person's latest message."""
    if thread.run.thread_ts != thread_ts:
        thread.outbox.send(
            MovedOn(channel=thread.channel, thread_ts=thread_ts), thread.run.thread_ts
        )
        _show_status(thread, RunStatus.FINISHED)
        thread.outbox.retract(_progress_key(thread.run))
        thread.run.thread_ts = thread_ts
        _show_status(thread, thread.run.status)


def work(thread: ThreadState) -> None:
    if thread.run.status is not RunStatus.WORKING:
        _set_status(thread, RunStatus.WORKING)
        thread.outbox.retract(_progress_key(thread.run))


def pause(thread: ThreadState, wait: Wait) -> None:
    if thread.run.status is not RunStatus.WAITING:
        _set_status(thread, RunStatus.WAITING)
        thread.log_event(EventKind.TRANSITION, name=WORDING[wait.kind].transition)
    thread.outbox.retract(_progress_key(thread.run))


def show_progress(thread: ThreadState, activity: str) -> None:
    if (run := thread.run).is_one_call:  # There is nothing to stop.
        return
    progress = Progress(
        run_id=run.id,
        activity=activity,
        actions=run.actions,
        plan=run.plan,
        steps_done=run.steps_done,
    )
    thread.outbox.send(progress, run.thread_ts, _progress_key(run), after=_PROGRESS_WAITS)


def replan(thread: ThreadState) -> None:
    run = thread.run
    run.transition, run.plan, run.steps_done = Transition.REPLAN, [], 0
    thread.outbox.amend(_progress_key(run), plan=[], steps_done=0)


def give_up(
    thread: ThreadState,
    channel_settings: ChannelSettings,
    reason: StopReason,
    why: str,
    *,
    text: str = "",
) -> None:
    """Finish short of an answer. An escalation goes to `escalate_to`, or else to the starter."""
    run = thread.run
    takers = channel_settings.escalate_to or (
        [run.starter] if run.starter else channel_settings.approvers
    )
    people = [*takers] if reason is StopReason.ESCALATED else []
    finish(thread, reason, text=text, detail=why, handed_to=people)
    if reason is StopReason.ESCALATED and not people:
        text = "I handed over a run in {channel}, which names nobody to take it."
        alert = Alert(text=text, channel=thread.channel, quote=why, thread_ts=run.thread_ts)
        alert_admins(thread.tx, alert)
    if is_dm(thread.channel) or channel_settings.notify == "dm":
        copy = HandOver(
            starter=run.starter,
            channel=thread.channel,
            request=run.request,
            reason=why,
            state=working_state(run),
        )
        for user in people:
            if user != run.starter and not is_group(user):
                thread.outbox.send(copy, None, channel=user)


def finish(
    thread: ThreadState,
    reason: StopReason,
    *,
    text: str = "",
    detail: str = "",
    by: str | None = None,
    handed_to: Sequence[str] = (),
) -> None:
    """End the live run. `text` is the model's, and `detail` is our account of why it ended."""
    run = thread.run
    why = "The run was stopped." if reason is StopReason.STOPPED else "The run ended."
    for_people = "I was stopped." if reason is StopReason.STOPPED else "I finished without it."
    while unsettled := thread.calls(ENDS_WITH_ITS_RUN):  # Settling one can settle others.
        call = unsettled[0]
        started = call.state is CallState.RUNNING
        settle(
            thread,
            call,
            lost_result(call) if started else CallState.SKIPPED,
            why,
            reason=for_people,
        )
    for job in open_jobs(thread):
        is_stopped_too = reason is StopReason.STOPPED and is_stopped_with_the_run(thread, job, by)
        if is_awaited(call := thread.get(Call, job.call_id)):
            set_aside(thread, call)
        if is_stopped_too:
            give_up_on(thread, job)
        elif job.kind is WaitKind.TURN:
            thread.wake(LaneKind.JOBS)
    may_continue = reason in _MAY_CONTINUE and not run.is_one_call
    offer = open_wait(thread, WaitKind.CONTINUE) if may_continue else None
    done = reason is StopReason.DONE
    thread.log_event(EventKind.TRANSITION, name=_LAST_TRANSITION.get(reason, Transition.STOP))
    thread.log_event(EventKind.RUN_FINISHED, actor=by, stop_reason=reason, detail=detail)
    show_trace(thread)
    run.status = move(run.status, RunStatus.FINISHED)
    if run.is_one_call:  # A client's root says how it went, or else `agent.undoing` does.
        for call in thread.batch():
            call.reported = True
            if thread.row.client:
                thread.outbox.amend(OPENING, line=call.line, outcome=call.state)
        thread.wake(LaneKind.INTAKE)
    else:
        key = offer.id if offer else f"summary:{run.id}"
        summary = Summary(
            stop_reason=reason,
            markdown=text,
            detail=detail,
            stopped_by=by,
            starter=run.starter,
            receipt=receipt(thread, key),
            handed_to=[*handed_to],
            state=working_state(run),
            wait_id=offer.id if offer else None,
        )
        thread.outbox.send(summary, run.thread_ts, key)
    thread.outbox.retract(_progress_key(run))
    _show_status(thread, run.status)
    run.stop_reason, run.answer, run.ended_at = reason, text if done else None, thread.now
    thread.row.active_at = thread.now
    thread.live_run = None
    _hand_on_messages(thread, run)
    for item in thread.inbox.items(InboxState.OVERHEARD):
        if item.key.startswith(_JOINED):  # It would not be true of the next run.
            item.line = ""


def _hand_on_messages(thread: ThreadState, ended: Run) -> None:
    """A later message that the model never got to starts a run of its own, unless it is stopped."""
    for item in thread.inbox.items(InboxState.HEARD):
        message = item.input
        is_later = item.sent_at > ended.asked_at and not is_stopped(thread, item)
        if isinstance(message, Message) and item.line and is_later:
            item.state, item.heard_at = InboxState.UNREAD, None
            item.replace_input(message.model_copy(update={"mentions_bot": True}))
            thread.wake(LaneKind.INTAKE)
        else:
            item.state = InboxState.OVERHEARD


def note_stop(thread: ThreadState, stop: InboxItem, whose: str) -> None:
    """It covers what that person, or ANYONE, said before it, even if that has yet to arrive."""
    stops = thread.row.stops
    thread.row.stops = {**stops, whose: max(stops.get(whose, 0), stop.sent_at.timestamp())}


def is_stopped(thread: ThreadState, item: InboxItem) -> bool:
    stops = (thread.row.stops.get(whose or "", 0) for whose in (ANYONE, item.user))
    return item.sent_at.timestamp() < max(stops)


def call_off(thread: ThreadState, call: Call, why: str, by: str | None = None) -> None:
    """End a client's request, which has not been consumed."""
    thread.revoke(LaneKind.LOOP)
    settle(thread, call, CallState.WITHDRAWN, why)
    finish(thread, StopReason.STOPPED, detail=why, by=by)


def _set_status(thread: ThreadState, status: RunStatus) -> None:
    thread.run.status = move(thread.run.status, status)
    _show_status(thread, status)


def _show_status(thread: ThreadState, status: RunStatus) -> None:
    if (run := thread.run).is_one_call:  # The status belongs to the conversation.
        return
    notice = Status(status=status, title=run.request[:200])
    thread.outbox.send(notice, run.thread_ts, f"status:{run.thread_ts}")


def _progress_key(run: Run) -> str:
    return f"progress:{run.id}"
