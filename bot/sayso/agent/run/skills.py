"""The steps of a skill. Each is a call of its own, with the skill as its parent."""

from dataclasses import dataclass

from sayso.agent.definition.definition import Definition
from sayso.agent.definition.loop_tools import LOOP_TOOLS
from sayso.agent.run.proposals import Proposal, store_call, validated
from sayso.agent.run.releases import was_kept_back
from sayso.agent.run.settle import settle
from sayso.domain.events import EventKind
from sayso.domain.transitions import CallState, move
from sayso.store.tables import Call
from sayso.store.thread import ThreadState
from sayso_tools.host import SkillStep
from sayso_tools.waits import NeedsStep

_MAX_STEPS = 200


@dataclass(frozen=True)
class NextStep:
    """A skill has come to an inner call."""

    key: str
    digest: str
    proposal: Proposal


def next_step(definition: Definition, need: NeedsStep) -> NextStep:
    tool = definition.tool(need.tool)
    is_barred = need.tool in LOOP_TOOLS or (tool is not None and tool.is_skill)
    problem = "A skill cannot call a skill, or one of the loop's own tools." if is_barred else ""
    proposal = validated(definition, need.tool, need.arguments, problem)
    return NextStep(definition.redactor.text(need.key), need.digest, proposal)


def take_step(thread: ThreadState, skill: Call, step: NextStep) -> None:
    if len(thread.steps(skill)) >= _MAX_STEPS:
        why = f"It reached the limit of {_MAX_STEPS} steps, and the rest was not done."
        settle(thread, skill, CallState.PARTIAL, why)
        return
    skill.state, skill.pauses = move(skill.state, CallState.PENDING), skill.pauses + 1
    _add(thread, skill, step)


def keep_judgment(thread: ThreadState, skill: Call, step: SkillStep, name: str) -> None:
    call = _add(thread, skill, NextStep(step.key, step.digest, Proposal(name, {})))
    call.state, call.result = move(call.state, CallState(step.outcome)), step.text
    thread.log_event(EventKind.RESULT_READ, call=call, outcome=step.outcome)


def _add(thread: ThreadState, skill: Call, step: NextStep) -> Call:
    return store_call(
        thread,
        step.proposal,
        skill.position,
        parent_id=skill.id,
        step_key=step.key,
        digest=step.digest,
        turn=len(thread.steps(skill)),
        requesters=skill.requesters,
        asks=skill.asks,
        reason=f"Step {step.key} of {skill.tool}. {skill.reason}".strip(),
    )


def steps_of(thread: ThreadState, skill: Call) -> list[SkillStep]:
    return [
        SkillStep(step.step_key or "", step.digest, _outcome_of(step), step.result)
        for step in thread.steps(skill)
    ]


def _outcome_of(step: Call) -> str:
    """What is said in place of a result must not pass for one in the skill's code."""
    return "private" if was_kept_back(step) else step.state.value
