"""Calls whose work goes on elsewhere. Each waits as a row, and `agent.polling` ends it.

At first its run waits for it. When a message comes or the run ends, the model is given a result for
the time being. The call is then *set aside*, and its real result comes later, as news.
"""

from datetime import timedelta

from sayso.agent.definition.prompt import clock, quoted_lines
from sayso.agent.run.settle import settle
from sayso.agent.run.waits import close_wait, open_wait
from sayso.domain.events import EventKind
from sayso.domain.notices import JobNews
from sayso.domain.transitions import ENDS_BY_ITSELF, CallState, WaitKind, WaitState, move
from sayso.redaction import Redactor
from sayso.store.tables import Call, LaneKind, Run, Wait
from sayso.store.thread import ThreadState
from sayso_tools.waits import Pending, Sleep

_MOST_SLEEPS = 24
_LONGEST_MESSAGE = 1_000
_STILL_GOING = (
    "Not finished: this is still under way, until {} at the latest. You will be woken when it "
    "ends, even after `done`. To wait for it now, propose it again unchanged, which starts nothing."
)


def start_job(
    thread: ThreadState, call: Call, job: Pending, redactor: Redactor, *, is_polled: bool
) -> None:
    is_timer = isinstance(job, Sleep)
    if is_timer and thread.run.sleeps >= _MOST_SLEEPS:
        why = f"That is the limit of {_MOST_SLEEPS} waits since a person last spoke."
        settle(thread, call, CallState.REFUSED, f"{why} Say where things stand.", reason=why)
        return
    thread.run.sleeps += is_timer
    call.state = move(call.state, CallState.UNDER_WAY)
    wait = open_wait(thread, WaitKind.TIMER if is_timer else WaitKind.JOB, call)
    wait.ends_at, wait.job_state = thread.now + timedelta(seconds=job.timeout), job.state
    if is_polled:
        wait.poll_every = job.poll_every
        wait.poll_at = thread.now + timedelta(seconds=job.poll_every)
    thread.wake(LaneKind.JOBS)
    message = redactor.text(str(job))[:_LONGEST_MESSAGE]
    thread.log_event(EventKind.JOB_STARTED, call=call, line=call.line, message=message)
    if not call.is_row:  # Thousands of them would flood the thread.
        news = JobNews(
            line=call.line,
            message=message,
            ends_at=wait.ends_at,
            is_timer=is_timer,
            is_undo=bool(call.undoes),
            client=thread.row.client,
        )
        thread.outbox.send(news, thread.run.thread_ts, news_key(call))


def news_key(call: Call) -> str:
    return f"job:{call.id}"


def open_jobs(thread: ThreadState) -> list[Wait]:
    return [wait for wait in thread.open_waits() if wait.kind in ENDS_BY_ITSELF]


def is_awaited(call: Call) -> bool:
    return call.state is CallState.UNDER_WAY and not call.result


def is_for_this_starter(thread: ThreadState, call: Call) -> bool:
    """Tools act for a run's starter, so another's call is another call, whatever its arguments."""
    return thread.get(Run, call.run_id).starter == thread.run.starter


def is_stopped_with_the_run(thread: ThreadState, job: Wait, by: str | None) -> bool:
    """A person's stop covers their earlier jobs too. One who is no requester oversees them all."""
    call = thread.get(Call, job.call_id)
    if job.run_id == thread.run.id or is_awaited(call):
        return True
    return by is not None and (by in call.requesters or by not in thread.run.requesters)


def set_aside(thread: ThreadState, call: Call) -> None:
    (wait,) = thread.open_waits(call)
    assert wait.ends_at is not None
    call.result = _STILL_GOING.format(clock(wait.ends_at))
    if wait.kind is WaitKind.RELEASE:
        call.result += " It has run, and the account's owner has yet to share its result."
    if isinstance(news := thread.outbox.notice(news_key(call)), JobNews) and news.message:
        call.result += f" The tool said:\n{quoted_lines(news.message)}"


def await_again(thread: ThreadState, call: Call, position: int) -> None:
    for wait in thread.open_waits(call):
        wait.is_unwanted = False
    thread.outbox.amend(news_key(call), is_unwanted=False)
    call.result, call.position, call.reported = "", position, False


def give_up_on(thread: ThreadState, wait: Wait) -> None:
    """After a stop. A timer ends. A job is still watched, so that its outcome is on record."""
    call, wait.is_unwanted = thread.get(Call, wait.call_id), True
    thread.outbox.amend(news_key(call), is_unwanted=True)
    if wait.kind in (WaitKind.TIMER, WaitKind.TURN):
        close_wait(thread, wait, WaitState.WITHDRAWN)
    if wait.kind is WaitKind.TIMER:
        settle(thread, call, CallState.PARTIAL, "A stop ended the wait.")
        thread.outbox.amend(news_key(call), outcome=call.state)
