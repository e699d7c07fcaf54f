"""Putting a question to people, for the model or for a tool."""

from collections.abc import Mapping
from typing import Any

from sayso.agent.waits import open_wait
from sayso.notices import Question
from sayso.settings import Settings
from sayso.store.tables import Call, Wait
from sayso.store.thread import ThreadState
from sayso.transitions import WaitKind


def ask(thread: ThreadState, settings: Settings, call: Call, asked: Mapping[str, Any]) -> None:
    """`asked` holds the arguments of `ask_user`."""
    timeout = settings.channel(thread.channel).approval_timeout
    wait = open_wait(thread, WaitKind.QUESTION, call, timeout=timeout)
    options, fields = asked.get("options") or [], asked.get("fields") or []
    question = Question(
        wait_id=wait.id,
        text=asked["question"],
        options=[] if fields else options,
        multiple=bool(asked.get("multiple") and options and not fields),
        fields=fields,
        people=thread.run.requesters,
    )
    thread.send(question, thread.run.thread_ts, wait.id)


def open_question(thread: ThreadState, call: Call) -> Wait | None:
    questions = (wait for wait in thread.open_waits() if wait.kind is WaitKind.QUESTION)
    return next((wait for wait in questions if wait.call_id == call.id), None)
