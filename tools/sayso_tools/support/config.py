"""What the tables of sayso.toml are made of. Each source of tools defines its own."""

import re
from collections.abc import Mapping
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints

from sayso_tools.support.durations import parse_duration

T = TypeVar("T")
Seconds = Annotated[float, BeforeValidator(parse_duration)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Table(BaseModel):
    """No validator's message repeats a value: it may have come from a secret variable."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


def well_named(tables: Mapping[str, T], what: str, longest: int = 32) -> Mapping[str, T]:
    """So that it fits in a URL, and the first two underscores of a tool's name end its owner's."""
    for name in tables:
        if len(name) > longest or not re.fullmatch(r"[A-Za-z0-9]+([_-][A-Za-z0-9]+)*", name):
            raise ValueError(
                f'"{name}" cannot name a {what}. Use up to {longest} letters and digits, '
                "with a single _ or - between words"
            )
    return tables
