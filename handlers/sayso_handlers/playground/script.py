"""What the scripted model's scripts are written in.

A script is a generator. It yields a move, is sent that move's result, and returns its summary.
"""

import re
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from .transcript import Result

_QUOTED_CHARACTERS = 3000
_VERDICTS = {
    "Failed": "failed",
    "Outcome unknown": "started, but I don't know whether it took effect",
    "Denied": "was denied, so it did not run",
    "Withdrawn": "was withdrawn, so it did not run",
    "Refused": "was refused, so it did not run",
}
# These sentences are meant for the model, not for the people who read its summary.
_ADVICE = re.compile(
    r" Do not try it again unless someone asks you to\.$| People have been told\. Check what .*$"
)


@dataclass(frozen=True)
class Move:
    tool: str
    arguments: dict[str, Any]
    reason: str | None = ""
    """The note before it. With None, there is no note."""
    beside: "Move | None" = None
    """A second call in the same reply. The script yields it next, to be sent its result."""


Script = Generator[Move, Result, str]


def ask(question: str, options: list[str]) -> Move:
    return Move("ask_user", {"question": question, "options": options})


def report(result: Result) -> str:
    """What became of a call, with its result word for word."""
    if not result.is_error:
        return f"`{result.tool}` returned:\n{fenced(result.text)}"
    label, _, why = result.text.partition(": ")
    verdict = _VERDICTS.get(label.removesuffix(", not run"), "did not run")
    return f"`{result.tool}` {verdict}.\n{fenced(_ADVICE.sub('', why or label))}"


def fenced(text: str) -> str:
    shown, extra = text[:_QUOTED_CHARACTERS].rstrip(), len(text) - _QUOTED_CHARACTERS
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", shown))])
    cut = f"\n{extra:,} more characters are not shown." if extra > 0 else ""
    return f"{fence}\n{shown}\n{fence}{cut}"
