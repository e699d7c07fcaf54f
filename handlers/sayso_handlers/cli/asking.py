"""Asking a running Sayso for one approval, and using it up."""

import json
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from sayso_handlers.cli.endings import AskStatus, NoGoAhead
from sayso_handlers.cli.interruptions import Interruption, interruptible
from sayso_handlers.cli.remote import LONG_POLL, PAUSE, NeverReached, RemoteError, RemoteSayso

_TIME_TO_CANCEL = 5  # Whoever sent a signal may soon send SIGKILL.
_ENDINGS = {
    "denied": (AskStatus.DENIED, "Denied in Slack."),
    "expired": (AskStatus.EXPIRED, "The request expired."),
    "refused": (AskStatus.REFUSED, "Refused by Sayso's policy."),
    "cancelled": (AskStatus.CANCELLED, "The request was cancelled."),
    "consumed": (AskStatus.ERROR, "Another program used this approval."),
}


@dataclass(frozen=True)
class GoAhead:
    id: str
    arguments: dict[str, Any]
    approvers: list[str]
    is_edited: bool

    def __str__(self) -> str:
        who = ", ".join(self.approvers) or "Sayso's policy"
        return f"Approved by {who}{', with edited arguments' if self.is_edited else ''}."


class Asker:
    """Good for one request. Use it inside `asking`, which tidies up if there is no go-ahead."""

    def __init__(self, sayso: RemoteSayso, say: Callable[[str], None]) -> None:
        self._sayso, self._say = sayso, say
        # The same on every try, so a lost response makes no second card and wastes no approval.
        self._key, self._consumer = secrets.token_urlsafe(), secrets.token_urlsafe()
        self._request: dict[str, Any] | None = None  # While it may be open.
        self._path = ""

    def actions(self) -> list[str]:
        """Those that the client's channel names."""
        return [*self._sayso.send("GET", "actions")["actions"]]

    def ask(
        self, action: str, arguments: dict[str, Any], reason: str, *, accept_edits: bool
    ) -> GoAhead:
        if not self._sayso.was_reached:
            self.actions()  # Giving up early is safe only while no card can have been raised.
        self._request = {"action": action, "arguments": arguments, "reason": reason}
        answer = self._create()
        if answer["status"] == "pending":
            self._say(f"Waiting for a decision in Slack on request {answer['id']}.")
        while answer["status"] in ("pending", "approved"):
            if answer["status"] == "approved":
                approved = _canonical(answer["arguments"])
                is_edited = approved != _canonical(arguments)
                if is_edited and not accept_edits:
                    words = f"The arguments were edited to {approved}. That needs --accept-edits."
                    raise NoGoAhead(AskStatus.EDITED, words)
                if self._consume(answer["arguments"]):
                    return GoAhead(
                        answer["id"], answer["arguments"], answer["approvers"], is_edited
                    )
            before, answer = answer, self._sayso.send("GET", f"{self._path}?wait={LONG_POLL}")
            if answer == before:
                time.sleep(PAUSE)  # A server that is shutting down answers at once.
        self._request = None
        status, words = _ENDINGS[answer["status"]]
        if answer["reason"]:  # Quoted on one line, since a CI runner obeys some lines of a log.
            words += f" Reason: {json.dumps(answer['reason'], ensure_ascii=False)}"
        raise NoGoAhead(status, words)

    def cancel(self) -> None:
        if self._request is None:
            return
        try:
            with interruptible(_TIME_TO_CANCEL):
                if not self._path:
                    self._create()  # It may have arrived, and this is how to learn its id.
                if not self._unless_conflict("DELETE", self._path):  # It had just been consumed.
                    outcome = {"succeeded": False, "text": "The caller stopped before it acted."}
                    self._sayso.send("POST", f"{self._path}/outcome", outcome)
        except (Interruption, RemoteError):
            self._say("Could not cancel the request. Its card may stay open until it expires.")

    def _create(self) -> dict[str, Any]:
        try:
            answer = self._sayso.send("POST", "approvals", self._request, self._key)
        except RemoteError:
            self._request = None
            raise
        self._path = f"approvals/{answer['id']}"
        return answer

    def _consume(self, arguments: dict[str, Any]) -> bool:
        """False if policy, which is checked again, now wants something else."""
        body = {"arguments": arguments, "consumer": self._consumer}
        answer = self._unless_conflict("POST", f"{self._path}/consume", body)
        return answer.get("status") == "consumed"

    def _unless_conflict(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        try:
            return self._sayso.send(method, path, body)
        except RemoteError as error:
            if error.is_conflict:
                return {}
            raise


@contextmanager
def asking(seconds: float, say: Callable[[str], None]) -> Iterator[Asker]:
    """Whatever goes wrong inside cancels the request, and comes out as NoGoAhead."""
    try:
        sayso = RemoteSayso(say)
    except ValueError as error:
        raise NoGoAhead(AskStatus.USAGE, str(error)) from error
    asker = Asker(sayso, say)
    try:
        with interruptible(seconds):
            yield asker
    except (Exception, Interruption) as error:
        ending = _explained(error, sayso)
        with suppress(Exception):  # The first failure is the one to report.
            asker.cancel()
        raise ending from error


def _explained(error: BaseException, sayso: RemoteSayso) -> NoGoAhead:
    match error:
        case NoGoAhead():
            return NoGoAhead(error.status, str(error))
        case RemoteError():
            return NoGoAhead(AskStatus.ERROR, str(error))
        case Interruption(is_timeout=False):
            return NoGoAhead(128 + error.signal, f"Stopped by {error.signal.name}.")
        case Interruption() if sayso.was_reached and not sayso.trouble:
            return NoGoAhead(AskStatus.TIMED_OUT, "Nobody decided in Slack before the timeout.")
        case Interruption() | NeverReached():
            trouble = sayso.trouble or "no answer before the timeout"
            return NoGoAhead(AskStatus.UNREACHABLE, f"Sayso is unreachable: {trouble}")
    return NoGoAhead(AskStatus.ERROR, f"Could not get an approval: {error!r}")


def _canonical(arguments: dict[str, Any]) -> str:
    """To compare by, since Python holds that 1 equals true."""
    return json.dumps(arguments, sort_keys=True)
