"""`call TOOL {json}`: any tool, through the real loop, with no model to persuade."""

import json
import re
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import Any, NoReturn

from sayso.facade.policy import READERS

from .script import Move, Script, fenced, quote

CALL = re.compile(r"[\s`]*call\s+`?([\w-]+)(.*)", re.IGNORECASE | re.DOTALL)

_ALWAYS_ON = (*sorted(READERS), "write_plan", "escalate")
_FILE_LABELS = re.compile(r"(\n\[file(: .*)?\])+\Z")  # They follow a message with uploads.
_STRAIGHT_QUOTES = str.maketrans("\u201c\u201d\u201e", '"""')


def typed_call(text: str, tools: Sequence[str], may_exist: Callable[[str], bool]) -> Script:
    typed = CALL.match(_FILE_LABELS.sub("", text))
    assert typed
    tool, written = typed[1], typed[2].strip("` \n\t").removeprefix("json").strip()
    if not (tool in tools or tool in _ALWAYS_ON or may_exist(tool)):
        nearest = get_close_matches(tool.lower(), [*tools, *_ALWAYS_ON], n=1)
        advice = f" Did you mean `{nearest[0]}`?" if nearest else ""
        return f"There is no tool named `{tool}` in this channel.{advice} {list_tools(tools)}"
    try:
        arguments = _read_arguments(written or "{}")
    except (ValueError, RecursionError) as error:
        example = f'call {tool} {{"name": "text", "count": 2}}'
        return (
            f"I couldn't read those arguments, so I called nothing: {error}.\n"
            f"Write one JSON object, with names and text in double quotes:\n{fenced(example)}"
        )
    return quote((yield Move(tool, arguments, "The request spells out this call.")))


def list_tools(tools: Sequence[str]) -> str:
    if not tools:
        return "No tool is on here. An admin turns one on by naming it in `sayso.toml`."
    return f"The tools here are {', '.join(f'`{tool}`' for tool in tools)}."


def _read_arguments(written: str) -> dict[str, Any]:
    try:  # As typed first, since curly quotes inside a text are part of it.
        arguments = json.loads(written, parse_constant=_refuse)
    except ValueError:
        arguments = json.loads(written.translate(_STRAIGHT_QUOTES), parse_constant=_refuse)
    if not isinstance(arguments, dict):
        raise ValueError("they are not in curly brackets")
    return arguments


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")
