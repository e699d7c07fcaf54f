"""For the tests of your own tools."""

import asyncio
import json
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from uuid import uuid4

from sayso_tools.contract import ToolContext
from sayso_tools.python.decorator import tool_of


def call_tool(
    function: Callable[..., Any],
    arguments: Mapping[str, Any] | None = None,
    *,
    requester: str = "U0TESTER",
    requesters: Sequence[str] | None = None,
    approvers: Sequence[str] = (),
    channel: str = "C0TESTS",
    thread: str = "1700000000.000100",
    workspace: Path | str | None = None,
    idempotency_key: str | None = None,
    answers: Sequence[str] = (),
    confirmed: bool = False,
    callback_url: str = "http://127.0.0.1/callbacks/test",
    access_token: str = "",
) -> str:
    """Call a plain or async `@tool` as the agent would, and return its result as text.

    `arguments` are JSON values, as the model sends them. Any that the agent would refuse raise
    ToolError, and whatever the tool raises is passed on. No policy or timeout applies.

    `answers` and `confirmed` stand for people's replies to NeedsInput and NeedsConfirmation.
    """
    tool = tool_of(function)
    if tool is None:
        raise TypeError(f"{function!r} is not a tool. Pass a function that is marked with @tool.")
    checked = tool.validate(json.loads(json.dumps(dict(arguments or {}))))
    context = ToolContext(
        requester=requester,
        requesters=tuple(filter(None, [requester]) if requesters is None else requesters),
        approvers=tuple(approvers),
        channel=channel,
        thread=thread,
        idempotency_key=idempotency_key or uuid4().hex,
        workspace=None if workspace is None else Path(workspace).resolve(),
        answers=(answers,) if isinstance(answers, str) else tuple(answers),
        confirmed=confirmed,
        callback_url=callback_url,
        access_token=access_token,
    )

    async def run() -> str:
        result = await tool.run(checked, context)
        return result if isinstance(result, str) else result.text

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as pool:  # An async test's own loop is busy with this call.
            return pool.submit(asyncio.run, run()).result()
    return asyncio.run(run())
