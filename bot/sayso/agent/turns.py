"""A turn: the request that is built from the record, and what the reply does to the record."""

import random
from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta

from sayso.agent import runs
from sayso.agent.definition import Definition, how_to_turn_tools_on
from sayso.agent.prompt import clock
from sayso.agent.proposals import Proposal, store_proposals
from sayso.model.types import THINKING, Block, Ending, Failure, Reply, Request, Tokens
from sayso.notices import Finding
from sayso.store.tables import InboxState, Prefix, Usage
from sayso.store.thread import ThreadState
from sayso.transitions import CallState, StopReason, Transition

_MAX_IDLE_TURNS = 3
_MAX_RETRY_DELAY = 300
_CLOCK_GOES_STALE = timedelta(minutes=15)

_UNSEEN = "[Nobody has seen that. Go on: use a tool, `ask_user`, or `done` with your answer.]"
_CUT_OFF = "[Your reply was too long and was discarded. Nothing in it ran. Take smaller steps.]"


def build_request(thread: ThreadState, definition: Definition) -> Request:
    """Append the results and messages that are new to the model, and return the whole request."""
    wanted = definition.prefix(thread.channel, thread.changes)
    if thread.row.prefix != wanted.digest:
        if thread.row.prefix is None and not definition.actions(thread.channel, thread.changes):
            thread.send(
                Finding(markdown=how_to_turn_tools_on(thread.channel)), thread.run.thread_ts
            )
        thread.begin_epoch(wanted)
    prefix = thread.get(Prefix, thread.row.prefix)
    transcript = list(thread.transcript())
    stale_clock = not transcript or thread.now - transcript[-1].at > _CLOCK_GOES_STALE
    if news := _results(thread) + _messages(thread, stale_clock):
        transcript.append(thread.append("user", news))
    if thread.run.turns and not thread.run.failures:
        thread.record("transition", name=Transition.CONTINUE)
    messages = [
        {
            "role": message.role,
            # Thinking is bound to the prefix that it was made under.
            "content": [
                block
                for block in message.content
                if message.epoch == thread.row.epoch or block["type"] not in THINKING
            ],
        }
        for message in transcript
    ]
    model = definition.settings.agent.model
    return Request(model, prefix.system, prefix.tools, messages, roomy=thread.run.was_cut_off)


def _results(thread: ThreadState) -> list[Block]:
    results = []
    for call in thread.batch():
        call.reported = True
        result: Block = {"type": "tool_result", "tool_use_id": call.tool_use_id}
        result["content"] = call.result if call.result.strip() else "(no output)"
        if call.state not in (CallState.SUCCEEDED, CallState.HELD):
            result["is_error"] = True
        results.append(result)
    return results


def _messages(thread: ThreadState, stale_clock: bool) -> list[Block]:
    items = thread.inbox(InboxState.HEARD, InboxState.OVERHEARD)
    lines = [item.line for item in sorted(items, key=lambda item: item.sent_at) if item.line]
    for item in items:
        item.state = InboxState.CLOSED
    if not lines and not stale_clock:
        return []
    return [_text("\n\n".join([f"[Now: {clock(thread.now)}]", *lines]))]


def record_reply(
    thread: ThreadState, model: str, reply: Reply, proposals: Sequence[Proposal]
) -> None:
    run = thread.run
    _record_usage(thread, model, reply.tokens)
    run.turns += 1
    run.turns_since_input += 1
    run.failures, run.retry_at = 0, None
    thread.record("turn", number=run.turns, calls=[proposal.tool for proposal in proposals])
    if reply.blocks:
        thread.append("assistant", reply.blocks)
    if reply.thinking_altered:
        thread.row.epoch += 1
    match reply.ending:
        case Ending.CALLS:
            run.idle_turns, run.draft = 0, ""
            store_proposals(thread, proposals)
        case Ending.TEXT:
            texts = [block["text"] for block in reply.blocks if block["type"] == "text"]
            run.draft = "\n\n".join(texts) or run.draft
            _nudge(thread, _UNSEEN)
        case Ending.CUT_OFF:
            run.was_cut_off = True
            _nudge(thread, _CUT_OFF)
        case Ending.PAUSED:
            if reply.blocks and reply.blocks[-1]["type"] == "text":  # No request may end so.
                thread.append("user", [_text("[Go on.]")])
        case Ending.REFUSED:
            category = f" (category: {reply.detail})" if reply.detail else ""
            detail = f"The model declined this request{category}."
            runs.finish(thread, StopReason.REFUSED, detail=detail)


def _nudge(thread: ThreadState, note: str) -> None:
    run = thread.run
    thread.append("user", [_text(note)])
    run.idle_turns += 1
    if run.idle_turns >= _MAX_IDLE_TURNS:
        detail = f"I went {_MAX_IDLE_TURNS} turns without acting or finishing."
        runs.finish(thread, StopReason.NO_PROGRESS, text=run.draft, detail=detail)


def record_failure(thread: ThreadState, model: str, failure: Failure, retries: int) -> None:
    run = thread.run
    _record_usage(thread, model, failure.tokens)
    run.failures += 1
    thread.record("model_failed", problem=failure.problem)
    if failure.thinking_rejected:
        thread.row.epoch += 1
    if not failure.retry or run.failures > retries:
        tries = f" I tried {run.failures} times." if run.failures > 1 else ""
        runs.finish(thread, StopReason.FAILED, detail=failure.problem + tries)
        return
    backoff = 2 ** min(run.failures - 1, 8) * random.uniform(0.75, 1)
    delay = min(max(backoff, failure.retry_after), _MAX_RETRY_DELAY)
    run.retry_at = thread.now + timedelta(seconds=delay)
    if run.failures > 1 or delay > 2:  # A blip is not worth a message.
        runs.show_progress(thread, f"{failure.problem} Trying again")


def _record_usage(thread: ThreadState, model: str, tokens: Tokens) -> None:
    thread.add(Usage(run_id=thread.run.id, model=model, at=thread.now, **asdict(tokens)))


def _text(text: str) -> Block:
    return {"type": "text", "text": text}
