"""From what the model, a policy or a skill proposes to stored calls."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import structlog

from sayso.agent.definition.catalog import ToolCatalog
from sayso.agent.definition.definition import Definition, Offering
from sayso.agent.definition.loop_tools import LOOP_TOOLS, READERS
from sayso.agent.run.asks import has_changed_asks
from sayso.agent.run.edits import carry_over_edits, revisions_of
from sayso.agent.run.jobs import await_again, is_for_this_starter
from sayso.agent.run.settle import DOES_NOT_FIT, settle
from sayso.domain.arguments import canonical
from sayso.domain.descriptions import clip, plain_line, title_of
from sayso.domain.messages import ContentBlock, Reply
from sayso.domain.notices import Nudge
from sayso.domain.transitions import CallState, Phase, WaitKind, move
from sayso.store.tables import Call, Origin, Revision
from sayso.store.tables.rows import assign
from sayso.store.thread import ThreadState
from sayso_tools.builtin.shell import applies_too_soon
from sayso_tools.contract import Arguments, Tool, ToolError
from sayso_tools.support.fingerprints import digest
from sayso_tools.support.words import in_words

log = structlog.get_logger()


@dataclass(frozen=True)
class Proposal:
    tool: str
    arguments: Arguments
    risk: str | None = None
    fingerprint: str = ""
    is_skill: bool = False
    tool_use_id: str = ""
    reason: str = ""
    problem: str = ""
    line: str = ""
    row_risk: str | None = None


def validated(definition: Definition, name: str, given: Arguments, problem: str = "") -> Proposal:
    """`problem` is one that is known already."""
    tool, arguments = definition.tool(name), given
    if tool is None or tool.client:
        problem = problem or f"There is no tool named {name!r}."
    elif not problem:
        try:
            arguments = tool.validate(given)
        except ToolError as error:
            problem = str(error)
        except Exception as error:  # A tool's own validators can raise anything.
            log.exception("argument check failed", tool=name)
            problem = f"Checking the arguments raised {type(error).__name__}: {error}"
    risk = tool.risk if tool else "destructive"
    clean = definition.redactor
    arguments = clean.value(arguments)
    return Proposal(
        tool=name,
        arguments=arguments,
        risk=None if name in LOOP_TOOLS else risk,
        fingerprint=tool.fingerprint if tool else "",
        is_skill=bool(tool and tool.is_skill),
        problem=clean.text(problem),
        line=_first_line(tool, name, arguments, problem),
        row_risk=_row_risk(definition, arguments) if tool and tool.takes_rows else None,
    )


def _row_risk(definition: Definition, arguments: Arguments) -> str:
    named = definition.tools.get(str(arguments.get("tool")))
    return named.risk if named else "destructive"


def _first_line(tool: Tool | None, name: str, arguments: Arguments, problem: str) -> str:
    """It stands until the tool has described the call, which a refused call never gets to."""
    if tool is None:
        return clip(in_words(name), 100)
    return title_of(tool) if problem else plain_line(tool, arguments)


def offering_in(thread: ThreadState, definition: Definition) -> Offering:
    is_attended = thread.run.origin is Origin.PERSON
    return definition.offering(thread.channel, thread.changes, is_attended=is_attended)


def read_proposals(
    reply: Reply, offered: Collection[str], definition: Definition, catalog: ToolCatalog | None
) -> list[Proposal]:
    """The catalog's tools count as offered, whether they are called by its bridge or by name."""
    blocks = (
        [_unwrapped(block, catalog.bridge) for block in reply.blocks] if catalog else reply.blocks
    )
    uses = [block for block in blocks if block["type"] == "tool_use"]
    own = {tool.name: tool for tool in (catalog.finder, catalog.bridge)} if catalog else {}
    findable = catalog.definitions if catalog else {}
    limit = definition.settings.limits.calls_per_reply
    acts = any(use["name"] not in LOOP_TOOLS or use["name"] in READERS for use in uses)

    def is_too_soon(use: ContentBlock) -> bool:
        *earlier, tool = (definition.tool(each["name"]) for each in uses[: uses.index(use) + 1])
        return tool is not None and applies_too_soon(tool, filter(None, earlier))

    def problem_with(use: ContentBlock) -> str:
        if len(uses) > limit:
            return f"A reply may hold at most {limit} calls."
        if use["name"] not in offered and use["name"] not in findable:
            return f"There is no tool named {use['name']!r} in this channel."
        if (use["name"] == "done" and acts) or is_too_soon(use):
            return f"This was written before your results. Read them, then call `{use['name']}`."
        return reply.bad_inputs.get(use["id"], "")

    def proposal_of(use: ContentBlock) -> Proposal:
        name, problem = use["name"], problem_with(use)
        if name in own:
            return _of_the_catalog(own[name], use["input"], problem)
        proposal = validated(definition, name, use["input"], problem)
        if catalog and name in findable and proposal.problem and not problem:
            advice = f"`{catalog.finder.name}` gives its definition, if you search for its name."
            return replace(proposal, problem=f"{proposal.problem}\n{advice}")
        return proposal

    return [
        replace(proposal_of(use), tool_use_id=use["id"], reason=reason)
        for use, reason in zip(uses, _reasons(blocks), strict=True)
    ]


def _unwrapped(block: ContentBlock, bridge: Tool) -> ContentBlock:
    """The call that a call of the bridge stands for. One that does not fit stays as it is."""
    with suppress(ToolError):
        while block["type"] == "tool_use" and block["name"] == bridge.name:
            name = bridge.validate(block["input"])["name"]
            block = {**block, "name": name, "input": block["input"].get("arguments") or {}}
    return block


def _of_the_catalog(tool: Tool, given: Arguments, problem: str) -> Proposal:
    """It is no action. A call of the bridge comes here only to be refused."""
    try:
        return Proposal(tool.name, tool.validate(given), problem=problem)
    except ToolError as error:
        return Proposal(tool.name, given, problem=problem or str(error))


def _reasons(blocks: Sequence[ContentBlock]) -> list[str]:
    """For each call, the text or `think` note nearest before it, or else the reply's last."""
    note, reasons = "", []
    for block in blocks:
        if block["type"] == "text":
            note = block["text"].strip()
        elif block["type"] == "tool_use":
            if block["name"] == "think":
                note = str(block["input"].get("thought", "")).strip()
            reasons.append(note)
    return [reason or note for reason in reasons]


def store_plan(thread: ThreadState, proposals: Sequence[Proposal]) -> None:
    """The model's calls, which the evaluators have yet to see."""
    run = thread.run
    run.phase, run.opinion = move(run.phase, Phase.CHECKING), None
    # To propose a job again is to wait for it again, so no job is ever started twice.
    standing = [
        c
        for c in thread.calls([CallState.HELD, CallState.UNDER_WAY])
        if not c.parent_id and is_for_this_starter(thread, c)
    ]
    repeated = []
    for position, proposal in enumerate(proposals):
        same = next((call for call in standing if _is_same(thread, call, proposal)), None)
        if same is None:
            _add_call(thread, proposal, position)
            continue
        standing.remove(same)
        repeated += [same, *thread.steps(same)]
        same.tool_use_id, same.turn, same.proposed_at = proposal.tool_use_id, run.turns, thread.now
        for call in (same, *thread.steps(same)):
            if call.state is CallState.HELD:
                call.state = move(call.state, CallState.PENDING)
                call.position, call.reported = position, False
            elif call.state is CallState.UNDER_WAY:
                await_again(thread, call, position)
    _point_to_cards(thread, repeated)
    if any(proposal.risk for proposal in proposals):
        for call in standing:
            if call.state is CallState.HELD:
                settle(thread, call, CallState.WITHDRAWN, "The plan changed after a new message.")


def _point_to_cards(thread: ThreadState, repeated: Sequence[Call]) -> None:
    """The model has answered a message by asking for the same again, which shows nothing new."""
    standing = [call for call in repeated if not has_changed_asks(thread, call)]
    cards = [wait for call in standing for wait in thread.open_waits(call)]
    cards = [card for card in cards if card.kind is WaitKind.APPROVAL]
    for card in cards:
        thread.outbox.refresh(card.id)
    if cards:
        thread_ts, places = thread.run.thread_ts, dict(thread.outbox.places(cards[0].id))
        there = places.get(thread.channel)
        nudge = Nudge(
            why="still_open",
            line=thread.get(Call, cards[0].call_id).line,
            people=[],
            card_in=(thread.channel, there) if there and there != thread_ts else None,
        )
        thread.outbox.send(nudge, thread_ts)


def store_call(
    thread: ThreadState, proposal: Proposal, position: int | None = None, **more: Any
) -> Call:
    """A call that code proposes. No evaluator sees it, but policy holds for it as for any other."""
    if position is None:
        position = len(thread.batch())
    call = _add_call(thread, proposal, position)
    assign(call, **more)
    if proposal.problem:
        settle(thread, call, CallState.REFUSED, proposal.problem, reason=DOES_NOT_FIT)
    return call


def propose_own(thread: ThreadState, tool: str, arguments: Arguments) -> None:
    store_call(thread, Proposal(tool, arguments))


def propose_again(thread: ThreadState) -> None:
    """Put the calls that an expiry cut short in place of their results, to be authorised anew."""
    cut_short = (CallState.EXPIRED, CallState.WITHDRAWN, CallState.SKIPPED)
    for call in thread.batch():
        if call.state in cut_short and call.parent_id is None:
            call.reported, last = True, thread.revision(call)
            proposal = Proposal(
                call.tool,
                thread.get(Revision, (call.id, 1)).arguments,
                call.risk,
                last.fingerprint,
                call.is_skill,
                call.tool_use_id,
                call.reason,
                line=call.line,
                row_risk=call.row_risk,
            )
            again = store_call(thread, proposal, call.position, doubt=call.doubt)
            carry_over_edits(thread, call, again)
            for step in thread.steps(call):
                step.reported = True
                if step.state not in cut_short:  # These must not repeat.
                    step.parent_id = again.id


def _is_same(thread: ThreadState, call: Call, proposal: Proposal) -> bool:
    """To repeat a call as it was before an edit is not to undo that edit."""
    versions = [canonical(revision.arguments) for revision in revisions_of(thread, call)]
    is_as_defined = thread.revision(call).fingerprint == proposal.fingerprint
    return (
        not proposal.problem
        and call.tool == proposal.tool
        and (is_as_defined or call.state is CallState.UNDER_WAY)
        and canonical(proposal.arguments) in versions
    )


def _add_call(thread: ThreadState, proposal: Proposal, position: int) -> Call:
    call = thread.add(
        Call(
            thread_id=thread.id,
            run_id=thread.run.id,
            tool_use_id=proposal.tool_use_id,
            turn=thread.run.turns,
            position=position,
            tool=proposal.tool,
            digest=digest(proposal.tool, proposal.arguments),
            risk=proposal.risk,
            is_skill=proposal.is_skill,
            row_risk=proposal.row_risk,
            line=proposal.line or in_words(proposal.tool),
            reason=proposal.reason,
            problem=proposal.problem,
            requesters=thread.run.requesters,
            asks=len(thread.run.asks),
            proposed_at=thread.now,
        )
    )
    thread.add(
        Revision(
            call_id=call.id,
            number=call.revision,
            arguments=proposal.arguments,
            fingerprint=proposal.fingerprint,
        )
    )
    return call
