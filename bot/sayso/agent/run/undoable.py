"""A call's side of its undo: recording what it takes to take the call back."""

from datetime import timedelta

from sayso.domain.transitions import CallState, UndoState
from sayso.store import undos
from sayso.store.tables import Call, LaneKind, Run, Undo
from sayso.store.thread import ThreadState
from sayso_tools.support.fingerprints import digest


def must_wait_for_undo(thread: ThreadState, call: Call) -> bool:
    """Whether an overlapping call is being undone just now, which would undo this one too."""
    others = undos.sharing(thread.tx, _key(thread, call)) if call.lasts else ()
    return any(each.state is UndoState.BEGUN for each in others)


def promise_undo(thread: ThreadState, call: Call, signers: list[str]) -> None:
    """It is stored with the mark that the call has started, so no crash can lose it."""
    assert call.lasts is not None
    undo = undos.locked(thread.tx, call.id) or _record(thread, call, signers)
    undo.round += undo.state is UndoState.DONE  # This is a retry, and comes after its own undo.
    undo.state, undo.key = UndoState.PROMISED, _key(thread, call)
    undo.due_at = undo.next_at = thread.now + timedelta(seconds=call.lasts)
    undo.arguments, undo.line = thread.revision(call).arguments, call.line
    undos.own_thread(thread.tx, undo).wake(LaneKind.INTAKE, undo.due_at)


def note_ending(
    thread: ThreadState, call: Call, signers: list[str], result: str | None, *, has_acted: bool
) -> Undo | None:
    """The call has settled or paused. `result` is None unless its tool could undo it from that."""
    undo = undos.locked(thread.tx, call.id) if call.lasts else None
    if undo and undo.state is UndoState.PROMISED:
        undo.state, undo.result = UndoState.POSSIBLE if has_acted else UndoState.NEEDLESS, result
    elif not undo and result is not None and call.state is CallState.SUCCEEDED and not call.is_row:
        undo = _record(thread, call, signers)
        undo.result = result
    return undo if has_acted else None


def note_late_effect(thread: ThreadState, call: Call) -> None:
    """A call whose outcome was unknown has reported success, perhaps only after it was undone."""
    undo = undos.locked(thread.tx, call.id)
    if undo is None or undo.state not in (UndoState.BEGUN, UndoState.DONE, UndoState.COVERED):
        return
    undo.arguments, undo.next_at, undo.asked_by = thread.revision(call).arguments, thread.now, None
    undo.round += 1
    if undo.state is not UndoState.BEGUN:
        undo.state = UndoState.POSSIBLE
    undos.own_thread(thread.tx, undo).wake(LaneKind.INTAKE)


def _record(thread: ThreadState, call: Call, signers: list[str]) -> Undo:
    run = thread.get(Run, call.run_id)
    return thread.add(
        Undo(
            call_id=call.id,
            thread_id=thread.id,
            channel=thread.channel,
            thread_ts=run.thread_ts,
            starter=run.starter,
            people=[*dict.fromkeys([*call.requesters, *signers])],
            line=call.line,
            arguments=thread.revision(call).arguments,
            state=UndoState.POSSIBLE,
        )
    )


def _key(thread: ThreadState, call: Call) -> str:
    return digest(call.tool, thread.get(Run, call.run_id).starter, call.undo_key or call.id)
