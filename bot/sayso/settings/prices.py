"""What models cost, in US dollars for a million tokens."""

import re
from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from sayso_tools.support.config import Table

PerMillion = Annotated[float, Field(ge=0, le=10**6)]


class Price(Table):
    input: PerMillion
    output: PerMillion
    cache_read: PerMillion | None = None
    """By default a tenth of `input`."""
    cache_write: PerMillion | None = None
    """By default a quarter more than `input`."""
    long_prompt_factor: PerMillion = 1
    """Applies to a whole request whose prompt is over 100,000 tokens."""


_LIST_PRICES = {
    "claude-sonnet-5-6": Price(input=2, output=10),
    "claude-opus-5-6": Price(input=4, output=20),
    "claude-fable-5-2": Price(input=8, output=40, cache_read=0.2),
    "claude-haiku-5-5": Price(input=0.1, output=0.5, long_prompt_factor=5),
    "claude-sonnet-5-5": Price(input=2, output=10, cache_read=0.1),
    "claude-opus-5-5": Price(input=4, output=20, cache_read=0.2),
    "claude-sonnet-5": Price(input=2, output=10),
    "claude-opus-5": Price(input=5, output=25),
    "claude-haiku-4-5": Price(input=1, output=5),
}

# Providers put more around it, as in us.anthropic.claude-haiku-4-5-20251001-v1:0.
_ANTHROPICS_NAME = re.compile(r"claude-[a-z]+(-\d{1,2}\b){1,2}")


def price_of(model: str, configured: Mapping[str, Price]) -> Price | None:
    undated = re.sub(r"-\d{8}$", "", model)
    plain = name[0] if (name := _ANTHROPICS_NAME.search(model)) else undated
    ours = configured.get(model) or configured.get(undated) or configured.get(plain)
    return ours or _LIST_PRICES.get(plain)
