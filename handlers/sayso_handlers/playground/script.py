"""What the scripted model's scripts are written in.

A script is a generator. It yields a move, is sent that move's result, and returns its summary.
"""

import json
import re
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any

from .phrases import is_never_mind
from .transcript import Result

ORDER_NUMBER = re.compile(r"(?:\border\s*#?|#|(?<![$\d.,])(?=\d{4}\b))(\d{1,9})\b", re.IGNORECASE)

_QUOTED_CHARACTERS = 3000
# These are meant for the model, not for the people who read its summary.
_NOTES = re.compile(
    r"\n(\[[^\n]* edited this call\. You proposed |\[It met a rule |\[Code undoes "
    r"|Its steps, which a |Of its steps, these ).*",
    re.DOTALL,
)
_DENIAL = re.compile(r'(".*?") \(\w+\) (?:pressed Deny|denied the held \S+ call)\.')


@dataclass(frozen=True)
class Move:
    tool: str
    arguments: dict[str, Any]
    reason: str | None = ""
    """The note before it. With None, there is no note."""
    beside: "Move | None" = None
    """A second call in the same reply. The script yields it next, to be sent its result."""


Script = Generator[Move, Result, str]


@dataclass(frozen=True)
class Guide:
    """A kind of request, and the script for it."""

    words: str
    """A pattern that occurs in such a request."""
    tools: tuple[str, ...]
    script: Callable[[str], Script]
    example: str
    is_for_post: bool = False
    """Its words are an app's, and not a request's."""

    def fits(self, request: str, post: str = "") -> bool:
        return bool(re.search(self.words, post if self.is_for_post else request, re.IGNORECASE))


def ask(question: str, options: list[str]) -> Move:
    return Move("ask_user", {"question": question, "options": options})


def is_declined(asked: Result) -> bool:
    return asked.is_error or is_never_mind(asked.answer)


def which_order(words: str) -> Generator[Move, Result, int | None]:
    while not (named := ORDER_NUMBER.search(words)):
        asked = yield ask("Which order? Type its number, such as 1042.", [])
        if is_declined(asked):
            return None
        words = asked.answer
    return int(named[1])


def sum_up(result: Result, success: str = "") -> str:
    """What became of a call, in sentences. The sample's tools answer in sentences themselves."""
    text = _NOTES.sub("", result.text)
    if not result.is_error:
        return success or text
    label, _, why = text.partition(": ")
    if label == "Outcome unknown":  # The thread has been told so already.
        return "I'll leave this until someone has checked."
    if denial := _DENIAL.match(why):
        return f"{json.loads(denial[1])} said no, so I didn't do it."
    if label != "Failed":
        return "I couldn't go ahead with that."
    if why.startswith("It raised "):
        return "That didn't work, because the tool broke."
    return f"That didn't work. {why}"


def quote(result: Result) -> str:
    """For someone who is trying a tool out: its result or its complaint, word for word."""
    text = _NOTES.sub("", result.text)
    if not result.is_error:
        return f"`{result.tool}` returned:\n{fenced(text)}"
    label, _, why = text.partition(": ")
    verdict = {"Failed": "failed", "Refused, not run": "was refused, so it did not run"}.get(label)
    return f"`{result.tool}` {verdict}.\n{fenced(why)}" if verdict else sum_up(result)


def fenced(text: str) -> str:
    shown, extra = text[:_QUOTED_CHARACTERS].rstrip(), len(text) - _QUOTED_CHARACTERS
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", shown))])
    cut = f"\n{extra:,} more characters are not shown." if extra > 0 else ""
    return f"{fence}\n{shown}\n{fence}{cut}"
