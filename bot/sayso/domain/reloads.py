"""What came of reading the config again, and how an admin is told."""

from collections import defaultdict
from collections.abc import Sequence
from textwrap import shorten

from pydantic import BaseModel

from sayso_tools.support.words import some_of

_MOST_NAMED = 8
_MOST_WARNINGS = 3


class ReloadResult(BaseModel, frozen=True):
    before: str
    after: str
    """The digests of the config in force."""
    changed: list[str] = []
    needs_restart: list[str] = []
    warnings: list[str] = []
    """What looks wrong with the rules and totals that are now in force."""
    problem: str | None = None
    """Why nothing was applied."""

    def in_words(self) -> str:
        if self.problem:
            text = f"I did not reload, and nothing has changed. {shorten(self.problem, 600)}"
        elif self.changed:
            text = f"I reloaded the config. Now in force: {listed(self.changed)}."
        else:
            text = "I reloaded the config. The policy is as it was."
        if self.needs_restart:
            text += f"\nRestart me to apply the changes to {listed(self.needs_restart)}."
        for warning in self.warnings[:_MOST_WARNINGS]:
            text += f"\nWarning: {shorten(warning, 300)}"
        if self.warnings[_MOST_WARNINGS:]:
            text += "\n`sayso doctor` lists the rest."
        return text


def report_on(results: Sequence[tuple[str, ReloadResult | None]]) -> str:
    """From each replica's name and result. Those that fared alike share a paragraph."""
    silence = "No answer. It may have stopped, so look at its log."
    alike = defaultdict(list)
    for name, result in results:
        alike[result.in_words() if result else silence].append(name)
    if len(results) == 1 and results[0][1]:
        return next(iter(alike))
    paragraphs = [f"On {listed(names)}:\n{words}" for words, names in alike.items()]
    if len({result.after for _, result in results if result}) > 1:
        paragraphs.append(
            "The replicas' configs differ. Give them the same file, and reload again."
        )
    return "\n\n".join(paragraphs) or silence


def listed(names: Sequence[str]) -> str:
    return some_of([f"`{name}`" for name in names], _MOST_NAMED)
