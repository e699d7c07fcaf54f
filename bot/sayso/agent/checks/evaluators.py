"""The evaluators that need no model. Each reads a plan and changes nothing."""

from collections.abc import Iterator
from itertools import takewhile

from sayso.agent.checks.verdicts import Plan, Ruling, Verdict
from sayso.agent.run.settle import DOES_NOT_FIT
from sayso.domain.arguments import texts_in
from sayso.domain.transitions import RAN, CallState, StopReason
from sayso.settings import Conduct
from sayso.store.tables import Call
from sayso.store.thread import ThreadState
from sayso_tools.support.fingerprints import digest

FORBIDDEN = "What I planned is against this channel's safety rules."
_THINK_FIRST = "I had to think it through first."
_SAME_RESULTS = 3


def safety(plan: Plan) -> Iterator[Verdict]:
    for call in plan.actions:
        if is_forbidden(plan.thread, plan.channel_settings.conduct, call):
            yield Verdict(Ruling.STOP, FORBIDDEN, [call], StopReason.POLICY)


def is_forbidden(thread: ThreadState, conduct: Conduct, call: Call) -> bool:
    return bool(conduct.forbid) and conduct.forbids(
        call.tool, *texts_in(thread.revision(call).arguments)
    )


def schema(plan: Plan) -> Iterator[Verdict]:
    for call in plan.calls:
        if call.problem:
            yield Verdict(Ruling.PATCH, call.problem, [call], in_brief=DOES_NOT_FIT)


def reflection(plan: Plan) -> Iterator[Verdict]:
    """The think gates. The API cannot be made to force a call, so actions wait for one here."""
    gates = plan.channel_settings.conduct.think
    note = next((call for call in reversed(plan.earlier) if _is_note(call)), None)
    ran = [call for call in plan.earlier if call.is_action and call.state in RAN]
    # A note in the same reply as an action was written before that action's result.
    is_after_error = any(
        call.state is not CallState.SUCCEEDED and (note is None or call.turn >= note.turn)
        for call in ran
    )
    since = [*takewhile(lambda call: call is not note, reversed(plan.earlier))]
    is_fresh = note is not None and not any(call.is_action for call in since)
    count = sum(call in ran for call in since)
    for call in takewhile(lambda call: call.tool != "think", plan.calls):
        if not call.is_action or call.attempts or plan.thread.card_of(call):
            continue  # A held call that is proposed again has had its note.
        if gates.after_error and is_after_error:
            why = "The team has had no note since the last error."
        elif gates.before_destructive and call.risk == "destructive" and not is_fresh:
            why = "This cannot be undone."
        elif gates.every and count >= gates.every:
            why = f"A note is due after every {gates.every} actions."
        else:
            count += 1
            continue
        advice = "Call `think` first, with a short note for the team. The same reply will do."
        yield Verdict(Ruling.PATCH, f"{why} {advice}", [call], in_brief=_THINK_FIRST)


def _is_note(call: Call) -> bool:
    return call.tool == "think" and call.state is CallState.SUCCEEDED


def denied_before(plan: Plan) -> Iterator[Verdict]:
    def may_show_something_else(call: Call) -> bool:
        """Its card showed a diff, and there has been work since."""
        card, ran = plan.thread.card_of(call), CallState.SUCCEEDED
        has_work = any(each.turn > call.turn and each.state is ran for each in plan.since_input)
        return bool(card and card.basis and has_work and not plan.thread.revision(call).arguments)

    denials = (call for call in plan.since_input if call.state is CallState.DENIED)
    denied = {call.digest for call in denials if not may_show_something_else(call)}
    for skill in plan.since_input:
        for step in plan.thread.steps(skill):
            if step.state is CallState.DENIED:
                denied |= {skill.digest, digest(step.tool, plan.thread.revision(step).arguments)}
    for call in plan.actions:
        if call.digest in denied:
            why = "This was denied before, and nobody has asked for it since."
            advice = "Finish without it, or ask what people want instead."
            yield Verdict(Ruling.REPLAN, f"{why} {advice}", [call], in_brief=why)


def circles(plan: Plan) -> Iterator[Verdict]:
    """Every action of the plan has lately given one and the same result, time after time.

    To look again after a `wait` is no circle.
    """
    since = [call for call in plan.since_input if call.turn > plan.thread.run.slept_turn]
    ran = [call for call in since if call.state is CallState.SUCCEEDED]

    def is_stale(call: Call) -> bool:
        repeats = [n for n, each in enumerate(ran) if each.digest == call.digest][-_SAME_RESULTS:]
        if len(repeats) < _SAME_RESULTS or len({ran[n].result for n in repeats}) > 1:
            return False
        # A call that was new since then may have changed what this one gives.
        known = {each.digest for each in ran[: repeats[-1] + 1]}
        return all(each.digest in known for each in ran[repeats[-1] :])

    if plan.actions and all(map(is_stale, plan.actions)):
        why = f"This is going in circles: it has given the same result {_SAME_RESULTS} times."
        advice = "Use that result, try another call, or say what you are waiting for and finish."
        yield Verdict(Ruling.REPLAN, f"{why} {advice}", plan.actions, StopReason.NO_PROGRESS, why)
