"""From the tool_use blocks of a reply to stored calls."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import structlog

from sayso.agent.control import CONTROL_TOOLS, READERS
from sayso.agent.definition import Definition
from sayso.agent.outcomes import settle
from sayso.arguments import canonical
from sayso.model.types import Block, Reply
from sayso.redaction import Redactor
from sayso.store.tables import Call, Revision
from sayso.store.thread import ThreadState
from sayso.transitions import CallState, move
from sayso_tools.contract import Arguments, ToolError

log = structlog.get_logger()

_LINE_WIDTH = 120
_VALUE_WIDTH = 48


@dataclass(frozen=True)
class Proposal:
    tool_use_id: str
    tool: str
    risk: str | None
    arguments: Arguments
    fingerprint: str
    reason: str
    problem: str | None


def read_proposals(
    reply: Reply, offered: Collection[str], definition: Definition, redactor: Redactor
) -> list[Proposal]:
    uses = [block for block in reply.blocks if block["type"] == "tool_use"]
    limit = definition.settings.limits.calls_per_reply
    acts = any(use["name"] not in CONTROL_TOOLS or use["name"] in READERS for use in uses)

    def checked(use: Block) -> Arguments:
        tool = definition.tool(use["name"])
        if len(uses) > limit:
            raise ToolError(f"A reply may hold at most {limit} calls.")
        if tool is None or tool.name not in offered:
            raise ToolError(f"There is no tool named {use['name']!r} in this channel.")
        if use["id"] in reply.bad_inputs:
            raise ToolError(reply.bad_inputs[use["id"]])
        if tool.name == "done" and acts:
            raise ToolError("This was written before your results. Read them, then call `done`.")
        return tool.validate(use["input"])

    proposals = []
    for use, reason in zip(uses, _reasons(reply.blocks), strict=True):
        arguments, problem = use["input"], None
        try:
            arguments = checked(use)
        except ToolError as error:
            problem = str(error)
        except Exception as error:  # A tool's own validators can raise anything.
            log.exception("argument check failed", tool=use["name"])
            problem = f"Checking the arguments raised {type(error).__name__}: {error}"
        tool = definition.tools.get(use["name"])
        risk = tool.risk if tool else "destructive"
        proposals.append(
            Proposal(
                tool_use_id=use["id"],
                tool=use["name"],
                risk=None if use["name"] in CONTROL_TOOLS else risk,
                arguments=redactor.value(arguments),
                fingerprint=tool.fingerprint if tool else "",
                reason=reason,
                problem=problem and redactor.text(problem),
            )
        )
    return proposals


def _reasons(blocks: Sequence[Block]) -> list[str]:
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


def store_proposals(thread: ThreadState, proposals: Sequence[Proposal]) -> None:
    held = list(thread.calls([CallState.HELD]))
    for position, proposal in enumerate(proposals):
        same = next((call for call in held if _is_same(thread, call, proposal)), None)
        if same:
            held.remove(same)
            same.state, same.reported = move(same.state, CallState.PENDING), False
            same.tool_use_id, same.position = proposal.tool_use_id, position
        else:
            _store(thread, proposal, position)
    if any(proposal.risk for proposal in proposals):
        for call in held:
            settle(thread, call, CallState.WITHDRAWN, "The plan changed after a new message.")


def propose_again(thread: ThreadState) -> None:
    """Put the calls that an expiry cut short in place of their results, to be authorised anew."""
    cut_short = (CallState.EXPIRED, CallState.WITHDRAWN, CallState.SKIPPED)
    for call in thread.batch():
        if call.state in cut_short:
            call.reported, last = True, thread.revision(call)
            again = Proposal(
                call.tool_use_id,
                call.tool,
                call.risk,
                last.arguments,
                last.fingerprint,
                call.reason,
                None,
            )
            _store(thread, again, call.position)


def _is_same(thread: ThreadState, call: Call, proposal: Proposal) -> bool:
    stored = thread.revision(call)
    return (
        proposal.problem is None
        and (call.tool, stored.fingerprint) == (proposal.tool, proposal.fingerprint)
        and canonical(stored.arguments) == canonical(proposal.arguments)
    )


def _store(thread: ThreadState, proposal: Proposal, position: int) -> None:
    call = thread.add(
        Call(
            thread_id=thread.id,
            run_id=thread.run.id,
            tool_use_id=proposal.tool_use_id,
            position=position,
            tool=proposal.tool,
            risk=proposal.risk,
            line=one_line(proposal.tool, proposal.arguments),
            reason=proposal.reason,
            requesters=thread.run.requesters,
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
    if proposal.problem:
        settle(thread, call, CallState.REFUSED, proposal.problem)


def one_line(tool: str, arguments: Arguments) -> str:
    """The call at a glance, such as `deploy(service="api")`."""

    def clip(text: str, width: int) -> str:
        return text if len(text) <= width else f"{text[: width - 1]}…"

    pairs = ", ".join(
        f"{name}={clip(json.dumps(value, ensure_ascii=False), _VALUE_WIDTH)}"
        for name, value in arguments.items()
    )
    return f"{clip(tool, _LINE_WIDTH)}({clip(pairs, _LINE_WIDTH)})"
