"""Putting a question to people, for the model or for a tool."""

from collections.abc import Mapping
from typing import Any

from sayso.agent.run.waits import open_wait
from sayso.domain.notices import Question
from sayso.domain.transitions import CallState, WaitKind
from sayso.store.tables import Call, Wait
from sayso.store.thread import ThreadState


def ask(thread: ThreadState, call: Call, asked: Mapping[str, Any], timeout: float) -> Wait:
    """`asked` holds the arguments of `ask_user`."""
    wait = open_wait(thread, WaitKind.QUESTION, call, timeout=timeout)
    options, fields = asked.get("options") or [], asked.get("fields") or []
    question = Question(
        wait_id=wait.id,
        text=asked["question"],
        options=[] if fields else options,
        multiple=bool(asked.get("multiple") and options and not fields),
        fields=fields,
        people=call.requesters if call.state is CallState.RUNNING else thread.run.requesters,
    )
    thread.outbox.send(question, thread.run.thread_ts, wait.id)
    return wait


def may_answer(thread: ThreadState, question: Wait, user: str) -> bool:
    """A running call is past its last check, so only those who passed that may steer it."""
    call = thread.get(Call, question.call_id)
    return call.state is not CallState.RUNNING or user in call.requesters


def open_question(thread: ThreadState, call: Call) -> Wait | None:
    questions = (wait for wait in thread.open_waits() if wait.kind is WaitKind.QUESTION)
    return next((wait for wait in questions if wait.call_id == call.id), None)
