"""Checking a plan before anything in it runs, and before any card is shown."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from sayso.agent.checks.evaluators import circles, denied_before, reflection, safety, schema
from sayso.agent.checks.reviewer import AskReviewer, reviewer
from sayso.agent.checks.verdicts import Plan, Ruling, Verdict
from sayso.agent.definition.catalog import is_tool_search
from sayso.agent.definition.definition import Definition
from sayso.agent.run import lifecycle
from sayso.agent.run.proposals import propose_own
from sayso.agent.run.settle import settle
from sayso.agent.run.spending import spent_budget
from sayso.domain.events import EventKind
from sayso.domain.transitions import CallState, Phase, StopReason, Transition, move
from sayso.store.tables import Call
from sayso.store.thread import ThreadState

Evaluator = Callable[[Plan], Iterable[Verdict | AskReviewer]]
EVALUATORS: Sequence[Evaluator] = (safety, schema, denied_before, circles, reflection, reviewer)

_TURNED_DOWN = "Another part of this plan was turned down."
_LOOK_BACK = 64
_ENDS_THE_PLAN = (Ruling.REPLAN, Ruling.ASK, Ruling.STOP)


def check_plan(thread: ThreadState, definition: Definition) -> AskReviewer | None:
    """Nothing is changed until every evaluator has answered."""
    run, channel_settings = thread.run, definition.settings.channel(thread.channel, thread.changes)
    latest = thread.latest_calls(_LOOK_BACK + 2 * channel_settings.conduct.think.every)
    calls = [c for c in thread.batch() if c.state is CallState.PENDING and not c.parent_id]
    whole = plan = Plan(
        thread, channel_settings, calls, [call for call in latest if call.turn < run.turns]
    )
    verdicts: list[Verdict] = []
    for evaluate in EVALUATORS:
        for verdict in evaluate(plan):
            if isinstance(verdict, AskReviewer):
                if spent := spent_budget(thread, definition.settings):
                    lifecycle.finish(thread, StopReason.BUDGET, detail=spent)
                return None if spent else verdict
            verdicts.append(verdict)
        if any(verdict.ruling in _ENDS_THE_PLAN for verdict in verdicts):
            break
        out = {call.id for each in verdicts if each.ruling is Ruling.PATCH for call in each.calls}
        plan = replace(plan, calls=[call for call in calls if call.id not in out])
    run.phase = move(run.phase, Phase.ACTING)
    _lend_the_note(whole)
    _apply(whole, verdicts)
    return None


def _lend_the_note(plan: Plan) -> None:
    """A `think` in a reply of its own is the reason for what comes next."""
    last = next((call for call in reversed(plan.earlier) if not is_tool_search(call)), None)
    if last and last.tool == "think":
        for call in plan.actions:
            call.reason = call.reason or last.reason


def _apply(plan: Plan, verdicts: list[Verdict]) -> None:
    thread, run = plan.thread, plan.thread.run
    for verdict in verdicts:
        run.critique = verdict.reason
        tools = [call.tool for call in verdict.calls]
        thread.log_event(
            EventKind.VERDICT, ruling=verdict.ruling, reason=verdict.reason, calls=tools
        )
        if verdict.ruling is Ruling.CONFIRM:
            for call in verdict.calls:
                call.doubt = verdict.reason
            continue
        if verdict.ruling is Ruling.STOP:
            _stop(plan, verdict, verdict.for_people)
            return
        _refuse(thread, verdict.calls, verdict.reason, verdict.for_people)
        if verdict.ruling is Ruling.PATCH:
            run.transition = Transition.PATCH
            continue
        _refuse(thread, plan.actions, _TURNED_DOWN, _TURNED_DOWN)
        if verdict.ruling is Ruling.REPLAN:
            lifecycle.replan(thread)
        else:
            propose_own(thread, "ask_user", {"question": verdict.reason})
    sent_back = [each for each in verdicts if each.ruling in (Ruling.PATCH, Ruling.REPLAN)]
    goes_on = any(call.state is CallState.PENDING for call in plan.actions)
    # A plan of which some part runs is progress, unless it is the reviewer who objects.
    if sent_back and (not goes_on or (run.opinion or {}).get("verdict") == "patch"):
        run.rejections += 1
        if run.rejections > plan.channel_settings.conduct.max_replans:
            last = sent_back[-1]
            _stop(plan, last, f"My plan was sent back {run.rejections} times. {last.for_people}")
    elif goes_on:
        run.rejections = 0


def _refuse(thread: ThreadState, calls: Sequence[Call], why: str, for_people: str) -> None:
    for call in calls:
        if call.state is CallState.PENDING:
            settle(thread, call, CallState.REFUSED, why, reason=for_people)


def _stop(plan: Plan, verdict: Verdict, why: str) -> None:
    thread = plan.thread
    answers = [thread.revision(call).arguments for call in verdict.calls if call.tool == "done"]
    _refuse(thread, verdict.calls, verdict.reason, verdict.for_people)
    text = str(answers[0].get("summary", "")) if answers else ""
    lifecycle.give_up(thread, plan.channel_settings, verdict.ends_as, why, text=text)
