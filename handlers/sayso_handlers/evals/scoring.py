"""Holding what happened against what a scenario expects."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import eq
from typing import TypeVar

from sayso.domain.events import EventKind
from sayso_handlers.evals.people import standing
from sayso_handlers.evals.scenario import WAITING, Expect, ScriptedCall
from sayso_handlers.evals.thread import ThreadView

T = TypeVar("T")


@dataclass(frozen=True)
class Expectation:
    expected: str
    got: str | None


@dataclass(frozen=True)
class Trial:
    """One play of a scenario."""

    differences: list[str]
    """In its trajectory."""
    judgments: list[Expectation]
    stop_reason: str | None
    calls: list[str]
    transitions: list[str]
    answer: str
    cost_usd: float

    @property
    def passed(self) -> bool:
        return not self.differences and all(each.got == each.expected for each in self.judgments)


def score(expect: Expect, view: ThreadView, problems: list[str], *, is_scripted: bool) -> Trial:
    started = [each for each in view.events(EventKind.CALL_STARTED) if each["attempt"] == 1]
    calls = [ScriptedCall(tool=each["tool"], arguments=each["arguments"]) for each in started]
    transitions = [each["name"] for each in view.events(EventKind.TRANSITION)]
    stop_reason = view.runs[-1]["stop_reason"] if view.runs else None
    summary = view.summaries[-1] if stop_reason and view.summaries else None
    answer = "\n".join(filter(None, [summary.markdown, summary.detail])) if summary else ""
    verdicts = iter(each.get("verdict") for each in view.events(EventKind.REVIEWED))

    def differences() -> Iterator[str]:
        if (stop_reason or (view.open_waits and WAITING)) != expect.stop_reason:
            yield f"expect.stop_reason: expected {expect.stop_reason}, but {standing(view)}."
        if lacking := _lacking(expect.calls, calls, ScriptedCall.covers, written):
            yield f"expect.calls: {lacking}"
        for call in calls:
            if any(each.covers(call) for each in expect.never):
                yield f"expect.never: {written(call)} ran."
        cards = [each["tool"] for each in view.events(EventKind.CARD_RAISED)]
        if expect.cards is not None and cards != [*expect.cards]:
            yield f"expect.cards: expected {_listed(expect.cards)}, but got {_listed(cards)}."
        if lacking := _lacking(expect.transitions, transitions, eq, str):
            yield f"expect.transitions: {lacking}"
        for words in expect.answer:
            if words.casefold() not in answer.casefold():
                yield f'expect.answer: "{words}" is not in "{answer}".'

    return Trial(
        differences=[*problems, *differences()],
        judgments=[Expectation(verdict, next(verdicts, None)) for verdict in expect.verdicts],
        stop_reason=stop_reason,
        calls=[*map(written, calls)],
        transitions=transitions,
        answer=answer,
        cost_usd=0 if is_scripted else sum(run["working_state"]["cost_usd"] for run in view.runs),
    )


def written(call: ScriptedCall) -> str:
    pairs = (f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in call.arguments.items())
    return f"{call.tool}({', '.join(pairs)})"


def _lacking(
    wanted: Sequence[T], got: Sequence[T], fits: Callable[[T, T], bool], show: Callable[[T], str]
) -> str | None:
    """Unless `wanted` comes in that order in `got`, with anything else between."""
    rest = iter(got)
    for index, each in enumerate(wanted):
        if not any(fits(each, other) for other in rest):
            after = f" after {show(wanted[index - 1])}" if index else ""
            return f"expected {show(each)}{after}, but got {_listed([*map(show, got)])}."
    return None


def _listed(items: Sequence[str]) -> str:
    return ", ".join(items) or "none"
