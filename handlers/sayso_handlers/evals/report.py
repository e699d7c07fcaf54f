"""What `sayso eval` prints."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sayso_handlers.evals.scoring import Trial


@dataclass(frozen=True)
class ScenarioResult:
    file: Path
    is_scripted: bool
    trials: list[Trial]

    @property
    def passed(self) -> bool:
        return all(trial.passed for trial in self.trials)


def as_json(result: ScenarioResult) -> dict[str, Any]:
    trials = result.trials
    return {
        "file": str(result.file),
        "passed": result.passed,
        "scripted": result.is_scripted,
        "pass_rate": sum(trial.passed for trial in trials) / len(trials),
        **{name: {"passed": sum(marks), "of": len(marks)} for name, marks in _marks(trials)},
        "cost_usd": _cost(trials),
        "trials": [{"passed": trial.passed, **asdict(trial)} for trial in trials],
    }


def lines_on(result: ScenarioResult) -> Iterator[str]:
    trials, count = result.trials, len(result.trials)
    rate = [f"pass rate {sum(trial.passed for trial in trials) / count:.0%}"] if count > 1 else []
    cost = "scripted" if result.is_scripted else f"${_cost(trials):.4f}"
    facts = ", ".join([*rate, *_scores(trials), cost])
    yield f"{'PASS' if result.passed else 'FAIL'}  {result.file}  ({facts})"
    for fault, times in Counter(fault for trial in trials for fault in _faults(trial)).items():
        yield f"      {fault}" + (f" [{times} of {count}]" if count > 1 else "")


def closing_lines(results: Sequence[ScenarioResult]) -> Iterator[str]:
    trials = [trial for result in results for trial in result.trials]
    passed, scripted = sum(r.passed for r in results), sum(r.is_scripted for r in results)
    yield f"{passed} of {len(results)} scenarios passed: {', '.join(_scores(trials))}."
    if scripted < len(results):
        yield f"Spent ${_cost(trials):.4f} on the model."
    if scripted:
        yield (
            f"{scripted} of {len(results)} ran on a script, and nothing was spent on that. "
            "A scripted run tests the loop, not the model."
        )


def _marks(trials: Sequence[Trial]) -> Iterator[tuple[str, list[bool]]]:
    yield "trajectory", [not trial.differences for trial in trials]
    yield "judgments", [each.got == each.expected for trial in trials for each in trial.judgments]


def _scores(trials: Sequence[Trial]) -> list[str]:
    return [f"{name} {sum(marks)}/{len(marks)}" for name, marks in _marks(trials) if marks]


def _cost(trials: Sequence[Trial]) -> float:
    return round(sum(trial.cost_usd for trial in trials), 6)


def _faults(trial: Trial) -> Iterator[str]:
    yield from dict.fromkeys(trial.differences)
    for number, each in enumerate(trial.judgments, start=1):
        if each.got != each.expected:
            got = each.got or "no verdict"
            yield f"expect.verdicts (item {number}): expected {each.expected}, but got {got}."
