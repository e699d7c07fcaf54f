"""The tasks extension: a server may answer a call with a task, which becomes a pending job."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, NoReturn

from mcp import Client, types
from mcp.client.extension import ClientExtension, ResultClaim
from mcp.shared.exceptions import MCPError
from pydantic import Field, ValidationError

from sayso_tools.contract import Output, ReportedError
from sayso_tools.mcp.results import to_output
from sayso_tools.waits import LostJob, Pending

_SHORTEST_INTERVAL, _USUAL_INTERVAL, _LONGEST_INTERVAL = 1, 5, 3600
_SHORTEST_WAIT, _LONGEST_WAIT = 86400, 7 * 86400
_FEWEST_POLLS = 4  # Within a task's time to live, after which its result may be gone.


class _NewTask(types.Result):
    """The hints may be anything: a flaw in one must not lose a task that has begun."""

    result_type: Literal["task"]
    task_id: str = Field(min_length=1)
    ttl_ms: Any = None
    poll_interval_ms: Any = None


class _TaskReport(types.Result):
    status: str
    status_message: Any = None
    result: Any = None
    error: Any = None
    input_requests: Any = None


class _TaskRequest(types.Request[dict[str, Any], str]):
    name_param = "taskId"


class TaskBegan(Exception):
    """Gets a task out of the SDK, which would have its extension wait for the result."""

    def __init__(self, task: _NewTask) -> None:
        self._task = task

    def as_pending(self, caveats: Sequence[str]) -> Pending:
        """A short life is no deadline: the server may extend it, and says when it is over."""
        task = self._task
        life = _seconds(task.ttl_ms) or _SHORTEST_WAIT
        interval = _seconds(task.poll_interval_ms) or _USUAL_INTERVAL
        interval = min(interval, life / _FEWEST_POLLS, _LONGEST_INTERVAL)
        return Pending(
            "",
            state={"id": task.task_id, "caveats": caveats},
            timeout=max(life, _SHORTEST_WAIT),
            poll_every=max(interval, _SHORTEST_INTERVAL),
        )


class TasksExtension(ClientExtension):
    identifier = "io.modelcontextprotocol/tasks"

    def claims(self) -> Sequence[ResultClaim[Any]]:
        return [ResultClaim(result_type="task", model=_NewTask, resolve=_hand_over)]


async def _hand_over(task: _NewTask, _: object) -> NoReturn:
    raise TaskBegan(task)


def _seconds(milliseconds: object) -> float | None:
    if isinstance(milliseconds, int | float) and milliseconds > 0:
        return min(milliseconds, _LONGEST_WAIT * 1000) / 1000
    return None


async def poll_task(client: Client, state: dict[str, Any]) -> Output | None:
    params = {"taskId": state["id"]}
    try:
        request = _TaskRequest(method="tasks/get", params=params)
        task = await client.session.send_request(request, _TaskReport)
    except MCPError as error:
        if error.code == types.INVALID_PARAMS:
            raise LostJob(f"The server no longer knows the task: {error}") from None
        raise
    match task.status:
        case "completed":
            return to_output(_result_of(task), state["caveats"])
        case "failed":
            raise ReportedError(_told("The task failed.", task, _message_of(task.error)))
        case "cancelled":
            raise ReportedError(_told("The task was cancelled.", task))
        case "input_required":
            with suppress(MCPError, ValidationError):  # It is free to carry on in any case.
                request = _TaskRequest(method="tasks/cancel", params=params)
                await client.session.send_request(request, types.Result)
            why = (
                "The task stopped to ask for input, which Sayso cannot give once a task has begun. "
                "Sayso tried to cancel it. Part of its work may be done."
            )
            raise LostJob(_told(why, task, *_questions_of(task)))
    return None


def _result_of(task: _TaskReport) -> types.CallToolResult:
    try:
        return types.CallToolResult.model_validate(task.result, by_name=False)
    except ValidationError:
        raise LostJob("The task has ended, but its result cannot be read.") from None


def _questions_of(task: _TaskReport) -> list[object]:
    requests = task.input_requests.values() if isinstance(task.input_requests, dict) else []
    return [_message_of(each.get("params")) for each in requests if isinstance(each, dict)]


def _message_of(value: object) -> object:
    return value.get("message") if isinstance(value, dict) else None


def _told(what: str, task: _TaskReport, *details: object) -> str:
    words = dict.fromkeys(
        it for it in (task.status_message, *details) if it and isinstance(it, str)
    )
    return "\n".join([what, *words])
