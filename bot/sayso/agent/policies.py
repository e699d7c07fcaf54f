"""Policies, in priority order. The first that applies decides what happens next.

Each returns whether it applied. When none does, it is the model's turn.
"""

import re
from collections.abc import Callable, Sequence

from sayso.agent.definition.definition import Definition
from sayso.agent.run import lifecycle
from sayso.agent.run.proposals import propose_own, store_call, validated
from sayso.agent.turn.transcript import append_news
from sayso.domain.events import EventKind
from sayso.domain.transitions import CallState, StopReason
from sayso.settings.conduct import search
from sayso.store.tables import Call, InboxState
from sayso.store.thread import ThreadState

_REPLAN_AT = 2
_ESCALATE_AT = 3
_ENDINGS = {
    CallState.SUCCEEDED: StopReason.DONE,
    CallState.DENIED: StopReason.STOPPED,
    CallState.REFUSED: StopReason.POLICY,
}


def one_call(thread: ThreadState, definition: Definition) -> bool:
    """An undo or a client's request has settled, and no model has a part in it."""
    if is_one_call := thread.run.is_one_call:
        lifecycle.finish(thread, _ENDINGS.get(thread.batch()[-1].state, StopReason.FAILED))
    return is_one_call


def safety(thread: ThreadState, definition: Definition) -> bool:
    conduct = definition.conduct(thread.channel)
    heard = thread.inbox.items(InboxState.HEARD) if conduct.forbid else []
    caught = [item for item in heard if conduct.forbids(item.words)]
    for item in caught:
        item.state = InboxState.CLOSED
    if caught:
        for call in thread.batch():  # An answer reaches the model as its question's result.
            if call.tool == "ask_user" and conduct.forbids(call.result):
                call.result = "The answer was against the safety rules."
        why = "That is against this channel's safety rules."
        lifecycle.finish(thread, StopReason.POLICY, detail=why)
    return bool(caught)


def keyword(thread: ThreadState, definition: Definition) -> bool:
    keywords = definition.conduct(thread.channel).keywords
    if not keywords or thread.run.turns:
        return False
    heard, calls = thread.inbox.items(InboxState.HEARD), thread.latest_calls(2)
    if not heard and len(calls) == 1 and calls[0].is_action and not calls[0].tool_use_id:
        _report(thread, calls[0])
        return True
    for rule in keywords if len(heard) == 1 and heard[0].words and not calls else []:
        try:
            match = search(rule.pattern, heard[0].words)
        except TimeoutError:
            continue
        if match:
            append_news(thread)
            thread.log_event(EventKind.KEYWORD, pattern=rule.pattern)
            if rule.tool:
                arguments = rule.arguments_for(match.groupdict())
                store_call(thread, validated(definition, rule.tool, arguments))
            else:
                propose_own(thread, "done", {"summary": rule.reply})
            return True
    return False


def _report(thread: ThreadState, call: Call) -> None:
    if call.state is not CallState.SUCCEEDED:
        detail = call.problem or f"“{call.line}” did not succeed."
        lifecycle.finish(thread, StopReason.FAILED, detail=detail)
        return
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", call.result))])
    propose_own(thread, "done", {"summary": f"{fence}\n{call.result}\n{fence}"})


def error_recovery(thread: ThreadState, definition: Definition) -> bool:
    run = thread.run
    just_failed = [call for call in thread.batch() if _failed(call) and call.run_id == run.id]
    for call in just_failed:
        since = max(run.heard_turn, run.slept_turn)
        times = _failures_in_a_row(call, thread.latest_calls(64), since)
        why = f"“{call.line}” has failed {times} times."
        if times >= _ESCALATE_AT:
            channel_settings = definition.settings.channel(thread.channel, thread.changes)
            lifecycle.give_up(thread, channel_settings, StopReason.ESCALATED, why)
            return True
        note = f"[The same {call.tool} call has failed twice. Find another way, ask, or escalate.]"
        if times == _REPLAN_AT and thread.inbox.note(f"recovery:{call.id}", note):
            run.critique = why
            lifecycle.replan(thread)
            return True
    return False


def _failed(call: Call) -> bool:
    is_error = call.state in (CallState.FAILED, CallState.UNKNOWN)
    return is_error and call.is_action and call.parent_id is None


def _failures_in_a_row(failed: Call, calls: Sequence[Call], since: int) -> int:
    """A write that succeeds may have mended the cause, as an edit does between two test runs."""
    turns: set[int] = set()
    for call in calls:
        if call.state is CallState.SUCCEEDED and (call.is_write or call.digest == failed.digest):
            turns.clear()
        elif call.digest == failed.digest and _failed(call) and call.turn > since:
            turns.add(call.turn)
    return len(turns)


POLICIES: Sequence[Callable[[ThreadState, Definition], bool]] = (
    one_call,
    safety,
    keyword,
    error_recovery,
)
