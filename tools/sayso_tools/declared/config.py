"""[tools.http.NAME] and [tools.command.NAME]."""

import math
from collections.abc import Mapping
from datetime import date, time
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainValidator

from sayso_tools.builtin.web.config import Proxy
from sayso_tools.contract import MAX_RESULT_BYTES, Risk
from sayso_tools.declared.templates import Template
from sayso_tools.support.config import Seconds, Table, Text


def _body(value: object) -> object:
    if isinstance(value, dict):
        return {key: _body(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_body(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("JSON has no inf or nan")
    if isinstance(value, date | time):
        return value.isoformat()
    return Template.parse(value) if isinstance(value, str) else value


def _command(value: object) -> object:
    if not isinstance(value, list) or not value or not isinstance(value[0], str):
        raise ValueError('expected the program and each argument, such as ["git", "log"]')
    return tuple(
        tuple(map(Template.parse, item)) if isinstance(item, list) else Template.parse(item)
        for item in value
    )


def _number(value: object) -> object:
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError("expected a number")
    return value


_Bound = Annotated[float, PlainValidator(_number)]
_Length = Annotated[int, Field(ge=0)]
_Method = Annotated[
    Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"],
    BeforeValidator(lambda value: str(value).upper()),
]


class Parameter(Table):
    type: Literal["string", "integer", "number", "boolean"] = "string"
    description: str = ""
    array: bool = False
    """Whether it takes a list. The type and the limits are then those of each item."""
    optional: bool = False
    default: Any = None
    enum: Annotated[tuple[Any, ...], Field(min_length=1)] | None = None
    pattern: str | None = None
    min_length: _Length | None = None
    max_length: _Length | None = None
    minimum: _Bound | None = None
    maximum: _Bound | None = None

    @property
    def may_be_absent(self) -> bool:
        return self.optional and self.default is None


class Declared(Table):
    description: Text
    risk: Risk
    idempotent: bool = False
    timeout: Seconds | None = None
    parameters: Mapping[str, Parameter] = Field(default_factory=dict)


class HttpTool(Declared):
    method: _Method = "GET"
    url: Template
    query: Mapping[str, Template] = Field(default_factory=dict)
    headers: Mapping[str, Template] = Field(default_factory=dict)
    body: Annotated[Any, PlainValidator(_body)] = None
    idempotency_header: Text = "Idempotency-Key"
    proxy: Proxy | None = Field(default=None, repr=False)


class CommandTool(Declared):
    command: Annotated[tuple[Template | tuple[Template, ...], ...], PlainValidator(_command)]
    """Arguments in a list of their own are left out, or repeated, together."""
    cwd: Text = "."
    env: Mapping[str, Template] = Field(default_factory=dict)
    ok_exit_codes: Annotated[tuple[int, ...], Field(min_length=1)] = (0,)
    show_stderr: bool = True
    max_output_bytes: Annotated[int, Field(ge=1, le=MAX_RESULT_BYTES)] = MAX_RESULT_BYTES
