"""What the tables of sayso.toml are made of. Each source of tools defines its own."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints

from sayso_tools.support.durations import parse_duration

Seconds = Annotated[float, BeforeValidator(parse_duration)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Table(BaseModel):
    """No validator's message repeats a value: it may have come from a secret variable."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)
