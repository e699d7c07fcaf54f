"""The request that asks how an HTTP tool's job stands.

The job's state is the values that `from_start` takes from the response that started it.
"""

import json
import re
from typing import TYPE_CHECKING, Any

from sayso_tools.contract import (
    Arguments,
    InvalidArguments,
    NoResult,
    Output,
    ReportedError,
    ToolContext,
    ToolError,
)
from sayso_tools.declared.config import HttpTool, StatusRequest
from sayso_tools.declared.request import RequestTemplate, stand_ins
from sayso_tools.declared.signature import Mistake, Placeholders
from sayso_tools.declared.templates import as_word
from sayso_tools.support.calling import in_own_thread
from sayso_tools.waits import LostJob

if TYPE_CHECKING:
    from sayso_tools.builtin.web.client import HttpResponse

_LONGEST_VALUE = 1_000
_GONE = 410
# Encoding these is not enough, since some servers decode a path before they route it.
_PATH_SYNTAX = re.compile(r"[/\\;?#%]")


class JobStatus:
    def __init__(self, table: StatusRequest, placeholders: Placeholders, tool: HttpTool) -> None:
        for name in table.from_start:
            if placeholders.is_declared(name):
                raise Mistake(f"from_start.{name}", "a parameter has this name. Choose another.")
        placeholders = placeholders.beside(table.from_start, "from_start or parameters")
        self._table = table
        self._request = RequestTemplate(
            table, placeholders, tool.proxy, is_signed_in=bool(tool.connection)
        )
        for name in table.from_start:
            if not placeholders.is_used(name):
                advice = f"Write {{{name}}} in its place."
                raise Mistake(f"from_start.{name}", f"nothing uses it. {advice}")
        if {*table.succeeded} & {*table.failed}:
            raise Mistake("failed", "one of its values is under `succeeded` too.")

    def check(self, arguments: Arguments) -> None:
        self._request.check(arguments | stand_ins(self._table.from_start))

    def show(self, arguments: Arguments) -> str:
        return self._request.show(arguments | stand_ins(self._table.from_start))

    async def state_of(
        self, start: "HttpResponse", arguments: Arguments, ctx: ToolContext
    ) -> Arguments:
        """Never raises ToolError, since the job has started."""
        data = await _json_of(start, ctx)
        state = {name: _at(path, data) for name, path in self._table.from_start.items()}
        try:
            self._check_state(arguments, state)
        except InvalidArguments as error:
            why = "; ".join(map(str, error.problems))
            said = await start.complaint(ctx._legacy_encoding)
            raise NoResult(
                f"The job may be running, but cannot be followed. {why}\n{said}"
            ) from None
        return state

    async def poll(self, arguments: Arguments, state: Any, ctx: ToolContext) -> str | Output | None:
        try:
            self._check_state(arguments, state or {})
            response = await self._request.send(arguments | (state or {}), ctx)
        except (InvalidArguments, KeyError):
            raise LostJob("The tool's config has changed, and no longer fits the job.") from None
        except ToolError as error:  # It would pass for the job's own failure.
            raise NoResult(str(error)) from None
        if response.status == _GONE:
            raise LostJob(f"The status request was answered with {response.status_line}.")
        if response.status >= 300:
            raise NoResult(f"The status request was answered with {response.status_line}.")
        if (data := await _json_of(response, ctx)) is None:
            raise NoResult("The answer to the status request is not JSON.")
        word = as_word(_at(self._table.field, data))
        if word in self._table.failed:
            raise ReportedError(await response.text(ctx._legacy_encoding))
        return (
            await response.result(ctx._legacy_encoding) if word in self._table.succeeded else None
        )

    def _check_state(self, arguments: Arguments, state: Arguments) -> None:
        """The values are an outsider's, and the request carries secrets."""
        for name, path in self._table.from_start.items():
            if type(value := state.get(name)) not in (str, int) or value == "":
                raise InvalidArguments.of(name, f"the response has no text or integer at {path}.")
            if len(text := str(value)) > _LONGEST_VALUE or not text.isprintable():
                limit = f"{_LONGEST_VALUE:,} characters"
                raise InvalidArguments.of(name, f"it must be one line of up to {limit}.")
            if name in self._table.url.names and _PATH_SYNTAX.search(text):
                raise InvalidArguments.of(name, "it would change the path.")
        self._request.check(arguments | state)


async def _json_of(response: "HttpResponse", ctx: ToolContext) -> Any:
    text = await response.text(ctx._legacy_encoding) or ""
    try:
        return await in_own_thread(lambda: json.loads(text))
    except (ValueError, RecursionError):
        return None


def _at(path: str, data: Any) -> Any:
    """None if nothing is there."""
    for step in path.split("."):
        if isinstance(data, list) and step.isdecimal() and int(step) < len(data):
            data = data[int(step)]
        else:
            data = data.get(step) if isinstance(data, dict) else None
    return data
