"""Taking a call back, at a click or when its time is up.

An undo is a call that no model proposed, in a run and a thread of its own. The loop authorises and
runs it like any other. This starts that run, and reads afterwards how it went.
"""

from datetime import datetime, timedelta
from typing import Any

from sayso.agent.definition.definition import Definition
from sayso.agent.definition.prompt import quoted_lines
from sayso.agent.run import lifecycle
from sayso.agent.run.alerts import alert_admins
from sayso.agent.run.proposals import Proposal, store_call
from sayso.agent.run.receipts import show_undo
from sayso.agent.run.settle import why_it_failed
from sayso.domain.events import EventKind
from sayso.domain.ids import is_group
from sayso.domain.notices import Alert, UndoNews
from sayso.domain.transitions import LIVE_UNDO, CallState, UndoState
from sayso.store import undos
from sayso.store.maintenance.purging import is_purged
from sayso.store.tables import Call, Origin, Undo
from sayso.store.thread import ThreadState

_RETRY_AFTER = [timedelta(seconds=seconds) for seconds in (1, 3, 10)]
_REMIND_AFTER = 3600
_LOOK_AGAIN = timedelta(seconds=1)
_GONE = "The tool no longer exists, or no longer has an undo."


def tend(thread: ThreadState, definition: Definition) -> datetime | None:
    """For an undo's own thread. Does what is due, and returns when something next will be."""
    conclude(thread, definition)
    undo = undos.locked(thread.tx, thread.row.undoes)
    if undo is None or undo.state not in LIVE_UNDO or undo.next_at is None or thread.live_run:
        return None
    if undo.next_at <= thread.now:
        _end_effect(thread, definition, undo)
    return undo.next_at


def begin(thread: ThreadState, definition: Definition, undo: Undo) -> None:
    original, is_timed = thread.get(Call, undo.call_id), undo.due_at is not None
    tool, line = definition.tools.get(original.tool), f"Undo: {undo.line}"
    origin = Origin.TIMED_UNDO if is_timed else Origin.UNDO
    lifecycle.start(thread, undo.starter, line, undo.thread_ts, thread.now, origin)
    thread.run.requesters = [*filter(None, [undo.asked_by or undo.starter])]
    proposal = Proposal(
        original.tool,
        undo.arguments,
        original.risk,
        tool.fingerprint if tool else "",
        problem="" if tool and tool.undo else _GONE,
        line=line,
    )
    call = store_call(thread, proposal, undoes=undo.call_id, is_described=True)
    undo.attempt_id, undo.next_at = call.id, None
    _move(thread, undo, UndoState.BEGUN)


def end(thread: ThreadState, undo: Undo, state: UndoState, **news: Any) -> None:
    undo.arguments, undo.result, undo.next_at = {}, None, None
    _move(thread, undo, state)
    if undo.failures > len(_RETRY_AFTER):
        thread.outbox.amend(_overdue_key(undo), state=state, by=undo.asked_by, **news)
    if undo.asked_by or not thread.get(Call, undo.call_id).is_row:  # There may be thousands.
        thread.outbox.send(_news(undo, **news), undo.thread_ts)


def _end_effect(thread: ThreadState, definition: Definition, undo: Undo) -> None:
    assert undo.key is not None
    sharing = undos.sharing(thread.tx, undo.key)
    calls = {each: thread.tx.get_one(Call, each.call_id, fresh=True) for each in sharing}
    # A job that may yet fail, like a call that didn't happen, keeps nothing in effect.
    covers = [
        each.due_at
        for each, call in calls.items()
        if each is not undo and each.state is UndoState.POSSIBLE and call.happened is not False
    ]
    is_moving = any(
        each.state is UndoState.BEGUN or call.state is CallState.RUNNING
        for each, call in calls.items()
    )
    if is_moving or (undo.state is UndoState.PROMISED and calls[undo].state is CallState.UNDER_WAY):
        undo.next_at = thread.now + _LOOK_AGAIN
    elif covers:
        end(thread, undo, UndoState.COVERED, until=max(filter(None, covers)))
    elif undo.attempt_id and not (undo.asked_by or _may_retry(thread, definition, undo)):
        _escalate(thread, definition, undo)
    else:
        begin(thread, definition, undo)


def conclude(thread: ThreadState, definition: Definition) -> None:
    """If an attempt has ended, take in how."""
    undo = undos.locked(thread.tx, thread.row.undoes)
    if undo and undo.state is UndoState.OVERDUE and _has_worked_after_all(thread, undo):
        end(thread, undo, UndoState.DONE)
    if undo is None or undo.state is not UndoState.BEGUN or thread.live_run:
        return
    attempt = thread.get(Call, undo.attempt_id)
    if undo.next_at:  # The effect has been reported since this attempt began.
        undo.state, undo.asked_by = UndoState.POSSIBLE, None
    elif attempt.state is CallState.SUCCEEDED or attempt.happened:
        end(thread, undo, UndoState.DONE)
    elif undo.due_at:
        undo.failures += 1
        if undo.failures <= len(_RETRY_AFTER) and _may_retry(thread, definition, undo):
            undo.state = UndoState.POSSIBLE
            undo.next_at = thread.now + _RETRY_AFTER[undo.failures - 1]
        else:
            _escalate(thread, definition, undo)
    elif not attempt.may_have_effect:  # An unknown outcome stands until someone has checked.
        _move(thread, undo, UndoState.POSSIBLE)
        if attempt.state in (CallState.FAILED, CallState.REFUSED):  # A card tells of the rest.
            thread.outbox.send(_news(undo, why=_why(attempt)), undo.thread_ts)


def _has_worked_after_all(thread: ThreadState, undo: Undo) -> bool:
    """By a late report. That settles nothing if the call itself may have landed later still."""
    original, attempt = thread.get(Call, undo.call_id), thread.get(Call, undo.attempt_id)
    return bool(attempt.happened) and original.state is CallState.SUCCEEDED


def _may_retry(thread: ThreadState, definition: Definition, undo: Undo) -> bool:
    attempt = thread.get(Call, undo.attempt_id)
    tool = definition.tools.get(attempt.tool)
    is_in_doubt = attempt.may_have_effect or bool(thread.waits_of(attempt))  # A job, half done.
    return not is_in_doubt or bool(tool and tool.idempotent)


def _escalate(thread: ThreadState, definition: Definition, undo: Undo) -> None:
    """Again and again, until it works or someone settles it."""
    channel_settings = definition.settings.channel(thread.channel, thread.changes)
    undo.asked_by, undo.failures = None, max(undo.failures, len(_RETRY_AFTER) + 1)
    undo.next_at = thread.now + timedelta(seconds=channel_settings.remind_after or _REMIND_AFTER)
    _move(thread, undo, UndoState.OVERDUE)
    why, people = _why(thread.get(Call, undo.attempt_id)), [*channel_settings.escalate_to]
    undo.people = [*dict.fromkeys([*undo.people, *people])]  # Their Home tab now lists it.
    thread.outbox.retract(_overdue_key(undo))  # An edit notifies nobody, and Slack may refuse it.
    thread.outbox.send(_news(undo, why=why, people=people), undo.thread_ts, _overdue_key(undo))
    text = (
        "Something in {channel} should have been undone by now, and I could not confirm it. "
        "Please see to it, then settle it in the thread or in my Home tab."
    )
    quote = f"{undo.line}\n{why}"
    alert = Alert(text=text, channel=thread.channel, quote=quote, thread_ts=undo.thread_ts)
    if not (persons := [member for member in people if not is_group(member)]):
        alert_admins(thread.tx, alert)
    for person in persons:
        thread.outbox.send(alert, None, channel=person)


def _move(thread: ThreadState, undo: Undo, state: UndoState) -> None:
    if state is undo.state:
        return
    undo.state, original = state, thread.get(Call, undo.call_id)
    thread.log_event(
        EventKind.UNDO_CHANGED, call=original, actor=undo.asked_by, line=undo.line, state=state
    )

    def tell(thread_id: str) -> None:
        theirs = ThreadState(thread.tx, thread_id)
        show_undo(theirs, undo)
        if state is UndoState.DONE and not (is_purged(original) or original.is_row):
            note = f"[This {original.tool} call has been undone:]\n{quoted_lines(undo.line)}"
            theirs.inbox.note(f"undone:{undo.call_id}", note)

    list(thread.tx.readable(tell, [undo.thread_id]))  # It goes on even if that thread is damaged.


def _news(undo: Undo, **more: Any) -> UndoNews:
    return UndoNews(
        call_id=undo.call_id,
        line=undo.line,
        state=undo.state,
        starter=undo.starter,
        by=undo.asked_by,
        failures=undo.failures,
        **more,
    )


def _why(attempt: Call) -> str:
    if attempt.state is CallState.SUCCEEDED:
        return "It reported success only after I had undone it."
    if attempt.state is CallState.UNKNOWN:
        return "I can't tell whether my attempt worked."
    return why_it_failed(attempt)


def _overdue_key(undo: Undo) -> str:
    return f"overdue:{undo.call_id}"
