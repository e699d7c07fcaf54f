"""A job's own word that it has ended. When a call returns, that is safely stored."""

from hmac import compare_digest

from sayso.agent.run.jobs import news_key
from sayso.agent.run.settle import late_callback
from sayso.domain.callbacks import call_named_by
from sayso.domain.events import EventKind
from sayso.domain.transitions import UNSETTLED, CallState, WaitKind, WaitState
from sayso.facade.conversations import FrontDoor
from sayso.redaction import Redactor
from sayso.store.engine.database import Transaction
from sayso.store.tables import Call, LaneKind
from sayso.store.thread import ThreadState


class Callbacks:
    def __init__(self, door: FrontDoor, redactor: Redactor) -> None:
        self._database = door.database
        self._redactor = redactor

    async def receive(self, token: str, body: str, *, is_failure: bool) -> bool:
        """False if no call has this token. A repeat changes nothing."""
        if (call_id := call_named_by(token)) is None:
            return False
        clean = self._redactor.text(body)
        return await self._database.transact_ahead(
            lambda tx: _receive(tx, call_id, token, clean, is_failure)
        )


def _receive(tx: Transaction, call_id: str, token: str, body: str, is_failure: bool) -> bool:
    call = tx.get(Call, call_id)
    if call is None or not compare_digest(call.callback_token or "", token):
        return False
    take_callback(ThreadState(tx, call.thread_id), call, body, is_failure)
    return True


def take_callback(thread: ThreadState, call: Call, body: str, is_failure: bool) -> None:
    is_late = call.state is CallState.UNKNOWN or any(
        (wait.kind, wait.state) == (WaitKind.JOB, WaitState.EXPIRED)
        for wait in thread.waits_of(call)
    )
    if call.callback is None and (is_late or call.state in UNSETTLED):
        # If the tool has yet to return, this is found when it has.
        call.callback, call.is_callback_failure = body, is_failure
        report = {"text": body} if thread.row.client else {}  # No model will pass it on.
        thread.log_event(
            EventKind.CALLED_BACK, call=call, line=call.line, failed=is_failure, **report
        )
        if report:
            outcome = CallState.FAILED if is_failure else CallState.SUCCEEDED
            thread.outbox.amend(news_key(call), message=body, outcome=outcome)
        if is_late:
            late_callback(thread, call)
        else:
            thread.wake(LaneKind.JOBS)
