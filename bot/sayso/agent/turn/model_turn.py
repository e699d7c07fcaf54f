"""The model's turn, and what its reply or its failure does to the record."""

import random
from dataclasses import dataclass, replace
from datetime import timedelta

from sayso.agent.definition.catalog import ToolCatalog
from sayso.agent.definition.definition import Definition
from sayso.agent.hosts.memory import news_of_knowledge
from sayso.agent.run import lifecycle
from sayso.agent.run.proposals import Proposal, offering_in, read_proposals, store_plan
from sayso.agent.run.spending import record_usage, spent_budget
from sayso.agent.services import Services
from sayso.agent.turn import compaction
from sayso.agent.turn.briefing import circumstances, grants_used, warn_of_turn_cap
from sayso.agent.turn.compaction import Compact
from sayso.agent.turn.media import drop_media, with_data
from sayso.agent.turn.refusals import end_declined_run, note_any_fallback
from sayso.agent.turn.sources import with_sources
from sayso.agent.turn.transcript import append_news, build_request
from sayso.domain.directory import Directory
from sayso.domain.events import EventKind
from sayso.domain.messages import Ending, Failure, Reply, Request, text_block
from sayso.domain.transitions import Phase, StopReason, Transition, move
from sayso.settings import Conduct
from sayso.store.lanes.leases import Lease, StepReport
from sayso.store.thread import ThreadState

_MAX_IDLE_TURNS = 3
_MAX_RETRY_DELAY = 300
_THOUGHTS_KEPT = 1_000

_UNSEEN = "[Nobody has seen that. Go on: use a tool, `ask_user`, or `done` with your answer.]"
_EMPTY = "[Your reply was empty. Go on: use a tool, or give your answer.]"
_CUT_OFF = "[Your reply was too long and was discarded. Nothing in it ran. Take smaller steps.]"


@dataclass(frozen=True)
class AskModel:
    """It is the model's turn."""

    request: Request
    catalog: ToolCatalog | None = None


@dataclass(frozen=True)
class LookAround:
    """The model is to be told where it is, and that is not to hand."""


def next_turn(
    thread: ThreadState, definition: Definition, directory: Directory
) -> AskModel | Compact | LookAround | None:
    """None if a limit has ended the run, or a retry is not yet due."""
    run, conduct = thread.run, definition.conduct(thread.channel)
    if run.turns_since_input >= conduct.max_turns:
        detail = f"I reached my limit of {conduct.max_turns} steps for one request."
        lifecycle.finish(thread, StopReason.TURN_CAP, detail=detail)
    elif spent := spent_budget(thread, definition.settings):
        lifecycle.finish(thread, StopReason.BUDGET, detail=spent)
    elif not run.retry_at or run.retry_at <= thread.now:
        if (place := directory.place_to_hand(thread.channel)) is None:
            return LookAround()
        lifecycle.work(thread)
        if run.transition:
            thread.log_event(EventKind.TRANSITION, name=run.transition)
        run.phase, run.transition, run.retry_at = move(run.phase, Phase.PLANNING), None, None
        warn_of_turn_cap(thread, conduct)
        append_news(thread, [*grants_used(thread), *circumstances(thread, place)])
        if part := compaction.next_part(thread, conduct):
            return part
        if facts := news_of_knowledge(thread, definition.settings.limits):
            thread.append("user", [text_block(facts)])
        return AskModel(build_request(thread, definition), offering_in(thread, definition).catalog)
    return None


async def ask_model(lease: Lease, services: Services, step: AskModel | Compact) -> StepReport:
    definition, request = services.definition.snapshot(), step.request
    reply = await services.model.reply(await with_data(lease.database, request))
    # A call of a tool that a rule forbids goes on to policy, which gives the rule's reason.
    offered = {tool["name"] for tool in request.tools} | definition.ruled_out(lease.channel)
    catalog = step.catalog if isinstance(step, AskModel) else None
    proposals = (
        read_proposals(reply, offered, definition, catalog) if isinstance(reply, Reply) else []
    )

    def record(thread: ThreadState) -> None:
        conduct, is_turn = definition.conduct(thread.channel), isinstance(step, AskModel)
        record_usage(
            thread, definition.settings, "turn" if is_turn else "compaction", request, reply
        )
        if isinstance(reply, Failure):
            _record_failure(thread, definition, reply)
        elif is_turn:
            note_any_fallback(thread, reply)
            _record_reply(thread, conduct, reply, proposals)
        elif reply.ending is Ending.REFUSED:
            compaction.skip_part(thread, conduct)
        elif reply.text:
            compaction.record_notes(thread, conduct, reply.text)
        else:
            failure = Failure("The model would not summarise this thread.", retry=True)
            _record_failure(thread, definition, failure)

    return StepReport(record)


def _record_reply(
    thread: ThreadState, conduct: Conduct, reply: Reply, proposals: list[Proposal]
) -> None:
    run, tokens = thread.run, reply.tokens
    run.turns += 1
    run.turns_since_input += 1
    run.failures, run.transition = 0, Transition.CONTINUE
    is_answer = reply.ending is Ending.TEXT and conduct.finish == "text" and bool(reply.text)
    thread.log_event(
        EventKind.TURN,
        number=run.turns,
        calls=[proposal.tool for proposal in proposals],
        thoughts=_thoughts(reply, conduct, is_answer)[:_THOUGHTS_KEPT],
        tokens=[tokens.prompt, tokens.output_tokens],
    )
    for block in reply.blocks:
        if block["type"] == "server_tool_use":
            thread.log_event(EventKind.WEB_SEARCH, arguments=block["input"])
    if reply.blocks:
        thread.append("assistant", reply.blocks)
    if tokens.prompt and not tokens.web_searches:  # Searches add up several prompts.
        thread.row.prompt_tokens = tokens.prompt + tokens.output_tokens
    if reply.thinking_altered:
        thread.row.epoch += 1
    match reply.ending:
        case Ending.CALLS:
            run.idle_turns, run.draft = 0, ""
            store_plan(thread, [_citing(thread, each) for each in proposals])
        case Ending.TEXT if is_answer:  # It is checked, and can be overtaken, as any `done`.
            store_plan(thread, [_citing(thread, Proposal("done", {"summary": reply.text}))])
        case Ending.TEXT:
            run.draft = reply.text or run.draft
            _nudge(thread, _UNSEEN if conduct.finish == "done" else _EMPTY)
        case Ending.CUT_OFF:
            run.was_cut_off = True
            _nudge(thread, _CUT_OFF)
        case Ending.MISSHAPEN:
            _nudge(thread, reply.detail)
        case Ending.PAUSED:
            if reply.blocks and reply.blocks[-1]["type"] == "text":  # No request may end so.
                thread.append("user", [text_block("[Go on.]")])
        case Ending.REFUSED:
            end_declined_run(thread, reply.detail)


def _citing(thread: ThreadState, proposal: Proposal) -> Proposal:
    if proposal.tool != "done" or proposal.problem:
        return proposal
    return replace(
        proposal, arguments={"summary": with_sources(thread, proposal.arguments["summary"])}
    )


def _thoughts(reply: Reply, conduct: Conduct, is_answer: bool) -> str:
    thoughts = []
    for block in reply.blocks:
        if block["type"] == "thinking" and conduct.show_thinking:
            thoughts.append(block["thinking"])
        elif block["type"] == "text" and not is_answer:
            thoughts.append(block["text"])
        elif block["type"] == "tool_use" and block["name"] == "think":
            thoughts.append(str(block["input"].get("thought", "")))
    return "\n".join(filter(None, thoughts))


def _nudge(thread: ThreadState, note: str) -> None:
    run = thread.run
    thread.append("user", [text_block(note)])
    run.idle_turns += 1
    if run.idle_turns >= _MAX_IDLE_TURNS:
        detail = "I was getting nowhere, so I stopped."
        lifecycle.finish(thread, StopReason.NO_PROGRESS, text=run.draft, detail=detail)


def _record_failure(thread: ThreadState, definition: Definition, failure: Failure) -> None:
    run, retry = thread.run, failure.retry
    run.failures += 1
    thread.log_event(EventKind.MODEL_FAILED, problem=failure.problem)
    if failure.media_rejected:
        messages = [{"content": message.content} for message in thread.transcript()]
        drop_media(thread, messages, everything=True)
    if failure.thinking_rejected or failure.media_rejected:
        thread.row.epoch += 1
    if failure.too_long and thread.row.compaction:
        retry = compaction.take_smaller_parts(thread)
    elif failure.too_long:
        conduct = definition.conduct(thread.channel)
        retry = compaction.begin_compaction(thread, conduct, urgently=True)
    # Making room is no retry of the same request, so `model_retries` alone does not bound it.
    allowed = definition.settings.limits.model_retries + (5 if failure.too_long else 0)
    if not retry or run.failures > allowed:
        tries = f" I tried {run.failures} times." if run.failures > 1 else ""
        lifecycle.finish(thread, StopReason.FAILED, detail=failure.problem + tries)
    elif not failure.too_long:
        backoff = 2 ** min(run.failures - 1, 8) * random.uniform(0.75, 1)
        delay = min(max(backoff, failure.retry_after), _MAX_RETRY_DELAY)
        run.retry_at = thread.now + timedelta(seconds=delay)
        if run.failures > 1 or delay > 2:  # A blip is not worth a message.
            lifecycle.show_progress(thread, f"{failure.problem} Trying again")
