"""From what a server lists to tools like any other."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from mcp import types

from sayso_tools.contract import Arguments, InvalidArguments, Output, Risk, Tool, ToolContext
from sayso_tools.mcp.config import McpServer
from sayso_tools.mcp.names import tool_name
from sayso_tools.mcp.schemas import ServerParameters
from sayso_tools.support.fingerprints import digest
from sayso_tools.support.words import in_words

Send = Callable[[Tool, str, Arguments, ToolContext], Awaitable[Output]]
Redact = Callable[[Any], Any]

_TARGET = {"command", "args", "env", "cwd", "url", "headers"}


def needs_a_task(offer: types.Tool) -> bool:
    """A plain call of such a tool always fails."""
    return bool(offer.execution and offer.execution.task_support == "required")


def to_tool(server: str, config: McpServer, offer: types.Tool, redact: Redact, send: Send) -> Tool:
    parameters = ServerParameters(offer.input_schema)
    json.dumps(parameters.schema, allow_nan=False)  # It would spoil every request to the model.
    stated = {
        name: default
        for name, each in parameters.schema["properties"].items()
        if (default := each.get("default")) is not None and redact(default) == default
    }

    def validate(arguments: Arguments) -> Arguments:
        if problems := parameters.problems(arguments):
            lines = ["The arguments are not valid.", *map(str, problems)]
            raise InvalidArguments(problems, "\n".join(lines))
        return arguments

    def defaults(arguments: Arguments) -> Arguments:
        """They are never sent: in an update, one would overwrite a value that nobody named."""
        rest = {name: value for name, value in stated.items() if name not in arguments}
        if not rest or parameters.accepts(arguments | rest):
            return rest
        return {name: v for name, v in rest.items() if parameters.accepts(arguments | {name: v})}

    async def run(arguments: Arguments, context: ToolContext) -> Output:
        return await send(tool, offer.name, parameters.restore(arguments), context)

    risk = _risk(offer.annotations if config.trust_annotations else None)
    # Redacted, so that a new token leaves open cards valid.
    target = redact(config.model_dump(include={*_TARGET, "auth"} if config.auth else _TARGET))
    tool = Tool(
        name=tool_name(server, redact(offer.name)),
        title=f"{in_words(server)}: {redact(_title(offer))}",
        description=redact((offer.description or "").strip() or offer.title or offer.name),
        schema=redact(parameters.schema),
        risk=risk,
        fingerprint=digest(target, redact([offer.name, offer.input_schema]), risk),
        validate=validate,
        defaults=defaults,
        run=run,
        connection=server if config.auth else None,
        is_personal=config.auth == "person",
    )
    return tool


def _title(offer: types.Tool) -> str:
    title = offer.title or (offer.annotations and offer.annotations.title) or in_words(offer.name)
    return " ".join(title.split())[:100]


def _risk(hints: types.ToolAnnotations | None) -> Risk:
    if hints and hints.read_only_hint:
        return "read"
    return "write" if hints and hints.destructive_hint is False else "destructive"
