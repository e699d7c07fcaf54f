"""What follows when a tool pauses: its call goes back to pending, and waits.

The tool has had no effect, so it is called again from the start once the wait is over.
"""

from typing import assert_never

from sayso.agent.approval.requests import revise
from sayso.agent.definition.definition import Definition
from sayso.agent.run.questions import ask, fit_question
from sayso.agent.run.settle import settle
from sayso.agent.run.sign_ins import ask_to_sign_in, why_nobody_can_sign_in
from sayso.agent.run.undoable import note_ending
from sayso.domain.transitions import CallState, move
from sayso.store import ledger
from sayso.store.tables import Call, Origin
from sayso.store.thread import ThreadState
from sayso_tools.waits import NeedsConfirmation, NeedsInput, NeedsSignIn, NeedsVisit, Pause

_MAX_PAUSES = 10


def take_pause(thread: ThreadState, definition: Definition, call: Call, pause: Pause) -> None:
    if call.pauses >= _MAX_PAUSES + len(thread.steps(call)):
        settle(thread, call, CallState.FAILED, f"It asked more than {_MAX_PAUSES} times.")
        return
    if why := why_nobody_can_sign_in(thread, definition, call, pause):
        settle(thread, call, CallState.FAILED, why)
        return
    if call.undoes and (isinstance(pause, NeedsInput) or thread.run.origin is Origin.TIMED_UNDO):
        text, _ = fit_question(definition.redactor, str(pause), ())
        settle(thread, call, CallState.FAILED, f"An undo cannot stop to ask, and it asked: {text}")
        return
    call.state, call.pauses = move(call.state, CallState.PENDING), call.pauses + 1
    ledger.recount(thread.tx, call)
    if not call.may_have_effect:
        note_ending(thread, call, [], None, has_acted=False)
    match pause:
        case NeedsInput():
            question, options = fit_question(definition.redactor, str(pause), pause.options)
            timeout = definition.settings.channel(thread.channel).approval_timeout
            ask(thread, call, timeout, question, options)
        case NeedsConfirmation():  # Its new revision asks, so the next pass raises a card.
            text, _ = fit_question(definition.redactor, str(pause), ())
            revise(thread, call, "", confirmation=text)
        case NeedsSignIn() | NeedsVisit():
            ask_to_sign_in(thread, definition, call, pause)
        case _:
            assert_never(pause)
