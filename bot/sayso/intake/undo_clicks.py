"""Undo, Try again, and a person's word that they have undone something themselves."""

from sayso.agent import undoing
from sayso.domain.inputs import UndoClick
from sayso.domain.transitions import UndoState
from sayso.intake.incoming import UNCHECKED, Incoming, overseers
from sayso.settings import Settings
from sayso.store import undos
from sayso.store.tables import Undo
from sayso.store.thread import ThreadState

_TOO_LATE = {
    UndoState.BEGUN: "Undoing this has already begun, so your click did nothing.",
    UndoState.DONE: "This has already been undone.",
    UndoState.COVERED: "This now ends with another request for the same. Undo that one.",
    UndoState.NEEDLESS: "This had no effect, so there is nothing to undo.",
}
_TRIED_SINCE = (
    "I have tried since that button was shown, so your click did nothing. "
    "My latest message about it says how that went, and has *Try again* if you need it."
)
_NOT_THEIRS = (
    "Only the people who asked for this or approved it can undo it, besides this channel's own "
    "approvers and admins."
)


def who_sees_to_undos(thread: ThreadState, settings: Settings) -> set[str]:
    return {*overseers(thread, settings), *settings.channel(thread.channel).escalate_to}


def take_undo_click(incoming: Incoming, click: UndoClick) -> None:
    thread, sender = incoming.thread, incoming.sender
    undoing.conclude(thread, incoming.definition)
    if (undo := undos.locked(thread.tx, click.call_id)) is None:
        incoming.refuse("I no longer have what it takes to undo that.")
    elif undo.state in _TOO_LATE:
        incoming.refuse(_TOO_LATE[undo.state])
    elif undo.state is UndoState.OVERDUE and not click.by_hand and click.failures != undo.failures:
        incoming.refuse(_TRIED_SINCE)  # That try may have worked, so this could be a repeat.
    elif incoming.admit(as_user=False) and _may_click(incoming, undo, click):
        undo.asked_by = sender.id
        if click.by_hand:
            undoing.end(thread, undo, UndoState.DONE, by_hand=True)
        elif undo.due_at:  # Its approval covered this half too. Only the time changes.
            undo.next_at = thread.now
            if undo.state is UndoState.PROMISED:
                incoming.hint("This is still being carried out. I will undo it as soon as it ends.")
        else:
            undoing.begin(thread, incoming.definition, undo)


def _may_click(incoming: Incoming, undo: Undo, click: UndoClick) -> bool:
    sender = incoming.sender
    is_named = sender.signature.is_among(who_sees_to_undos(incoming.thread, incoming.settings))
    is_admin = sender.shown.is_admin or sender.signature.is_among(incoming.settings.admins)
    if not click.by_hand:
        allowed, why = is_admin or is_named or sender.id in undo.people, _NOT_THEIRS
    elif undo.state is UndoState.OVERDUE:  # To settle it oneself would be to cancel it.
        allowed = is_admin or (is_named and sender.id != undo.starter)
        why = "Only an admin, or an approver who did not ask for it, can settle this."
    else:
        allowed, why = False, "That is not overdue, so your click did nothing."
    if not allowed:
        incoming.refuse(why if sender.rosters is not None else UNCHECKED)
    return allowed
