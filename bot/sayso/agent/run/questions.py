"""Putting a question to people, for the model or for a tool."""

from collections.abc import Sequence

from sayso.agent.run.waits import open_wait
from sayso.domain.notices import FormField, Question
from sayso.domain.transitions import CallState, WaitKind
from sayso.redaction import Redactor
from sayso.store.tables import Call, Wait
from sayso.store.thread import ThreadState


def ask(
    thread: ThreadState,
    call: Call,
    timeout: float,
    question: str,
    options: Sequence[str] | None = None,
    multiple: bool = False,
    fields: Sequence[FormField] | None = None,
) -> Wait:
    """From `question` on, these are the parameters of `ask_user`."""
    wait = open_wait(thread, WaitKind.QUESTION, call, timeout=timeout)
    choices = [*options] if options and not fields else []
    notice = Question(
        wait_id=wait.id,
        text=question,
        options=choices,
        multiple=multiple and bool(choices),
        fields=[*(fields or ())],
        people=call.requesters if call.state is CallState.RUNNING else thread.run.requesters,
    )
    thread.outbox.send(notice, thread.run.thread_ts, wait.id)
    return wait


def fit_question(redactor: Redactor, text: str, options: Sequence[str]) -> tuple[str, list[str]]:
    """A tool's question, within the limits that `ask_user` has."""
    choices = [redactor.text(str(option))[:300].strip() for option in options[:10]]
    return redactor.text(text)[:3000].strip() or "Go on?", [*filter(None, choices)]


def may_answer(thread: ThreadState, question: Wait, user: str) -> bool:
    """A running call is past its last check, so only those who passed that may steer it."""
    call = thread.get(Call, question.call_id)
    return call.state is not CallState.RUNNING or user in call.requesters
