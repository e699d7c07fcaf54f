"""How the agent reasons. These keys stand in [agent], and any channel can override them."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

import regex
from pydantic import AfterValidator, Field, model_validator

from sayso.settings.values import Count, CountFromZero, OneOrMore
from sayso_tools.support.config import Table, Text

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_MATCH_SECONDS = 0.25


def _compiles(pattern: str) -> str:
    try:
        regex.compile(pattern)
    except regex.error as error:
        raise ValueError(f"this is not a regular expression: {error}") from None
    return pattern


def search(pattern: str, text: str) -> "regex.Match[str] | None":
    """Raises TimeoutError, so that no pattern can hold up the other threads."""
    return regex.search(pattern, text, regex.IGNORECASE, timeout=_MATCH_SECONDS)


Pattern = Annotated[Text, AfterValidator(_compiles)]
Confidence = Annotated[float, Field(ge=0, le=1)]
Dollars = Annotated[float, Field(gt=0, le=10**9)]


class Think(Table):
    after_error: bool = True
    before_destructive: bool = True
    every: CountFromZero = 0


class Floors(Table):
    read: Confidence = 0
    write: Confidence = 0.5
    destructive: Confidence = 0.7


class Budget(Table):
    run_usd: Dollars | None = None
    day_usd: Dollars | None = None
    month_usd: Dollars | None = None
    user_day_usd: Dollars | None = None


class Keyword(Table):
    pattern: Pattern
    reply: Text | None = None
    tool: Text | None = None
    arguments: Mapping[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if (self.reply is None) == (self.tool is None):
            raise ValueError("give either `reply` or `tool`")
        texts = [value for value in self.arguments.values() if isinstance(value, str)]
        used = {name for text in texts for name in _PLACEHOLDER.findall(text)}
        if unknown := used - set(regex.compile(self.pattern).groupindex):
            raise ValueError(f"the pattern has no group (?P<{min(unknown)}>…)")
        return self

    def arguments_for(self, groups: Mapping[str, str | None]) -> dict[str, Any]:
        def filled(text: str) -> str:
            return _PLACEHOLDER.sub(lambda name: groups[name[1]] or "", text)

        return {k: filled(v) if isinstance(v, str) else v for k, v in self.arguments.items()}


class Conduct(Table):
    goal: Text = "Help the team finish what it asks for, safely."
    model: Text = "claude-sonnet-5-6"
    fallback_model: Text | None = None
    max_turns: Count = 10
    max_tokens: Annotated[Count, Field(ge=256)] | None = None
    finish: Literal["done", "text"] = "done"
    protocol: Literal["tools", "prefix"] = "tools"
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    show_thinking: bool = False
    think: Think = Think()
    forbid: Annotated[tuple[Pattern, ...], OneOrMore] = ()
    keywords: tuple[Keyword, ...] = ()
    review: Literal["off", "writes", "all"] = "off"
    review_model: Text = "claude-haiku-5-5"
    min_confidence: Floors = Floors()
    low_confidence: Literal["ask", "stop"] = "ask"
    max_replans: CountFromZero = 3
    compact_at: Annotated[Count, Field(ge=1000)] = 150_000
    budget: Budget = Budget()

    def forbids(self, *texts: str) -> bool:
        try:
            return any(search(pattern, text) for pattern in self.forbid for text in texts)
        except TimeoutError:
            return True


def merged(widest_first: Iterable[Conduct]) -> Conduct:
    """The nearest value wins, key by key. Lists add up, the nearest first."""
    values: dict[str, Any] = {}
    for table in widest_first:
        for key in table.model_fields_set & Conduct.model_fields.keys():
            value = getattr(table, key)
            if isinstance(value, tuple):
                value += values.get(key, ())
            elif isinstance(value, Table) and key in values:
                value = values[key].model_copy(update=value.model_dump(exclude_unset=True))
            values[key] = value
    return Conduct.model_construct(**values)
