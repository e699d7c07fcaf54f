"""What an HTTP tool and a command tool have in common."""

from typing import Any, Protocol

from sayso_tools.contract import Arguments, Output, Preview, Tool, ToolContext
from sayso_tools.declared.config import Declared
from sayso_tools.declared.signature import parameters_of
from sayso_tools.declared.templates import Template, map_templates
from sayso_tools.support.config import Table
from sayso_tools.support.fingerprints import digest

_ROTATING = ("headers", "env")
_INCIDENTAL = {"parameters", "timeout", "proxy", "poll_every"}


class Action(Protocol):
    def check(self, arguments: Arguments) -> None:
        """Raise ToolError if a value would not stay in its place."""

    def show(self, arguments: Arguments) -> str:
        """What would run, with ${NAME} for each variable."""

    async def run(self, arguments: Arguments, ctx: ToolContext) -> str | Output: ...


def as_tool(name: str, table: Declared, action: Action) -> Tool:
    parameters = parameters_of(table.parameters)

    def validate(arguments: Arguments) -> Arguments:
        valid = parameters.validate(arguments)
        action.check(valid)
        return valid

    async def preview(arguments: Arguments, _: ToolContext) -> Preview:
        return Preview(action.show(validate(arguments)))

    async def run(arguments: Arguments, ctx: ToolContext) -> str | Output:
        return await action.run(validate(arguments), ctx)

    return Tool(
        name=name,
        description=table.description,
        schema=parameters.schema,
        risk=table.risk,
        fingerprint=digest(name, parameters.schema, _definition(table)),
        validate=validate,
        run=run,
        preview=preview,
        idempotent=table.idempotent,
        timeout=table.timeout,
    )


def _definition(table: Table) -> Any:
    """Only the keys that are set, so that open cards outlive a release that adds one."""
    keys = {key: getattr(table, key) for key in table.model_fields_set - _INCIDENTAL}
    keys |= {key: _definition(inner) for key, inner in keys.items() if isinstance(inner, Table)}
    keys |= {key: map_templates(keys[key], Template.masked) for key in _ROTATING if key in keys}
    return map_templates(keys, Template.outline)
