"""A turn: what the model's reply, or its failure, does to the record."""

import random
from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta

from sayso.agent import runs
from sayso.agent.media import drop_media
from sayso.agent.proposals import Proposal, store_proposals
from sayso.model.types import Ending, Failure, Reply, Tokens, text_block
from sayso.store.tables import Usage
from sayso.store.thread import ThreadState
from sayso.transitions import StopReason

_MAX_IDLE_TURNS = 3
_MAX_RETRY_DELAY = 300

_UNSEEN = "[Nobody has seen that. Go on: use a tool, `ask_user`, or `done` with your answer.]"
_CUT_OFF = "[Your reply was too long and was discarded. Nothing in it ran. Take smaller steps.]"


def record_reply(
    thread: ThreadState, model: str, reply: Reply, proposals: Sequence[Proposal]
) -> None:
    run = thread.run
    _record_usage(thread, model, reply.tokens)
    run.turns += 1
    run.turns_since_input += 1
    run.failures, run.retry_at = 0, None
    thread.record("turn", number=run.turns, calls=[proposal.tool for proposal in proposals])
    for block in reply.blocks:
        if block["type"] == "server_tool_use":
            thread.record("web_search", arguments=block["input"])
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
                thread.append("user", [text_block("[Go on.]")])
        case Ending.REFUSED:
            category = f" (category: {reply.detail})" if reply.detail else ""
            detail = f"The model declined this request{category}."
            runs.finish(thread, StopReason.REFUSED, detail=detail)


def _nudge(thread: ThreadState, note: str) -> None:
    run = thread.run
    thread.append("user", [text_block(note)])
    run.idle_turns += 1
    if run.idle_turns >= _MAX_IDLE_TURNS:
        detail = f"I went {_MAX_IDLE_TURNS} turns without acting or finishing."
        runs.finish(thread, StopReason.NO_PROGRESS, text=run.draft, detail=detail)


def record_failure(thread: ThreadState, model: str, failure: Failure, retries: int) -> None:
    run = thread.run
    _record_usage(thread, model, failure.tokens)
    run.failures += 1
    thread.record("model_failed", problem=failure.problem)
    if failure.media_rejected:
        drop_media(
            thread, [{"content": each.content} for each in thread.transcript()], everything=True
        )
    if failure.thinking_rejected or failure.media_rejected:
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
