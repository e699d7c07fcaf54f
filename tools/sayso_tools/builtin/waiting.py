"""The built-in tool that lets the model check again later."""

from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, Field

from sayso_tools.python.decorator import make_tool
from sayso_tools.support.durations import duration_in_words, parse_duration
from sayso_tools.waits import Sleep

_LONGEST = 24 * 3600


def _within_limit(duration: str) -> str:
    if parse_duration(duration) > _LONGEST:
        raise ValueError(f"one wait can last at most {duration_in_words(_LONGEST)}")
    return duration


async def wait(
    duration: Annotated[str, Field(max_length=20), AfterValidator(_within_limit)],
) -> str:
    """Pause, then go on. Use it to check again on something that takes time.

    People can talk to you meanwhile. You can wait 24 times each time that a person speaks.

    Args:
        duration: Such as 30s, 10m or 2h. At most 24h.
    """
    raise Sleep("", timeout=duration)


def _in_words(duration: str) -> str:
    return f"Wait {duration_in_words(parse_duration(duration))}"


WAIT = replace(
    make_tool(wait, risk="read", built_in=True, describe=_in_words, trusted=True), by_name_only=True
)
