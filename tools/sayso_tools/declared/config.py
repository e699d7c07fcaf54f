"""[tools.http.NAME] and [tools.command.NAME]."""

import math
import re
from collections.abc import Mapping
from datetime import date, time
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from sayso_tools.builtin.web.config import Proxy
from sayso_tools.contract import MAX_RESULT_BYTES, Risk
from sayso_tools.declared.templates import Template, as_word
from sayso_tools.support.config import Seconds, Table, Text

_STEP = re.compile(
    r"(?!\$$)[^\[\]{}]+"
)  # So that JSONPath, or a placeholder, is seen as a mistake.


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


def _json_path(value: object) -> str:
    if not isinstance(value, str) or not all(map(_STEP.fullmatch, value.split("."))):
        raise ValueError('expected keys with dots between, such as "job.id" or "jobs.0.id"')
    return value


def _words(value: object) -> object:
    if not isinstance(value, list) or not all(isinstance(it, str | int) for it in value):
        raise ValueError('expected a list of values, such as ["done"] or [true]')
    return tuple(map(as_word, value))


_Bound = Annotated[float, PlainValidator(_number)]
_Length = Annotated[int, Field(ge=0)]
_ANY_CASE = BeforeValidator(lambda value: str(value).upper())
_Method = Annotated[Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"], _ANY_CASE]
_JsonPath = Annotated[str, PlainValidator(_json_path)]
_Words = Annotated[tuple[str, ...], BeforeValidator(_words)]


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


class RequestTable(Table):
    method: _Method = "GET"
    url: Template
    query: Mapping[str, Template] = Field(default_factory=dict)
    headers: Mapping[str, Template] = Field(default_factory=dict)
    body: Annotated[Any, PlainValidator(_body)] = None


class StatusRequest(RequestTable):
    method: Annotated[Literal["GET", "POST"], _ANY_CASE] = "GET"
    from_start: Mapping[str, _JsonPath] = Field(default_factory=dict)
    """For each placeholder, where its value is in the response that started the job."""
    field: _JsonPath
    succeeded: Annotated[_Words, Field(min_length=1)]
    failed: _Words = ()


class PendingTable(Table):
    timeout: Seconds = 24 * 3600
    poll_every: Seconds = 30
    status: StatusRequest | None = None

    @model_validator(mode="after")
    def _can_be_polled(self) -> Self:
        if not self.status and "poll_every" in self.model_fields_set:
            raise ValueError("`poll_every` needs a `status` request")
        if self.status and self.poll_every >= self.timeout:
            raise ValueError("`poll_every` must be shorter than `timeout`")
        return self


class HttpTool(RequestTable, Declared):
    idempotency_header: Text = "Idempotency-Key"
    pending: PendingTable | None = None
    connection: Text | None = None
    proxy: Proxy | None = Field(default=None, repr=False)


class CommandTool(Declared):
    command: Annotated[tuple[Template | tuple[Template, ...], ...], PlainValidator(_command)]
    """Arguments in a list of their own are left out, or repeated, together."""
    cwd: Text = "."
    env: Mapping[str, Template] = Field(default_factory=dict)
    ok_exit_codes: Annotated[tuple[int, ...], Field(min_length=1)] = (0,)
    show_stderr: bool = True
    max_output_bytes: Annotated[int, Field(ge=1, le=MAX_RESULT_BYTES)] = MAX_RESULT_BYTES
