"""Things to try. For a team's own config, they are `call` lines built from its tools' schemas."""

import asyncio
import json
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from sayso.agent.control import CONTROL_TOOLS
from sayso.agent.definition import Definition
from sayso.runtime.servers import discover_tools
from sayso.settings import load_settings, load_tools
from sayso_tools.files import FILE_TOOL_NAMES

from .cast import channel_id
from .tether import tethered_python

_PER_CHANNEL = 6
_EXAMPLES = {"string": "text", "integer": 1, "number": 1, "boolean": False, "array": []}


@dataclass(frozen=True)
class Suggestion:
    channel: str
    text: str
    note: str


async def suggest_calls(config: Path, environ: Mapping[str, str]) -> list[Suggestion]:
    """A process of its own imports the tools, so that they are fresh and cannot harm this one."""
    with NamedTemporaryFile() as answer:
        command = ("-m", __name__, str(config), answer.name)
        async with tethered_python(*command, environ=environ) as child:
            await child.communicate()
        return [] if child.returncode else [Suggestion(*row) for row in json.load(answer)]


def _calls(config: Path) -> Iterator[Suggestion]:
    settings = load_settings(config)
    os.environ.update({**settings.dotenv, **os.environ})  # A tool file may read it on import.
    definition = Definition(settings, load_tools(settings, reserved=CONTROL_TOOLS))
    definition = asyncio.run(discover_tools(definition))
    keys = {channel_id(key): key for key in ("#general", *settings.channels)}
    for channel, key in keys.items():
        # The team's own tools come first, and then those that show a card.
        own_first = sorted(
            definition.actions(key),
            key=lambda tool: (tool.name in FILE_TOOL_NAMES, tool.risk == "read"),
        )
        for tool in own_first[:_PER_CHANNEL]:
            try:
                arguments = json.dumps(_example(tool.schema, tool.schema), ensure_ascii=False)
            except (LookupError, TypeError, RecursionError):  # A server's schema can be anything.
                arguments = "{}"
            purpose = tool.description.strip().partition("\n")[0]
            yield Suggestion(channel, f"call {tool.name} {arguments}", purpose)


def _example(schema: Mapping[str, Any], root: Mapping[str, Any]) -> object:
    """A value of the right shape, for a person to fill in."""
    if "$ref" in schema:
        return _example(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if "const" in schema:
        return schema["const"]
    if values := schema.get("examples") or schema.get("enum"):
        return values[0]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return _example(choices[0], root)
    if schema.get("type") == "object":
        required = schema.get("required", [])
        return {name: _example(schema["properties"][name], root) for name in required}
    return schema.get("minimum", _EXAMPLES.get(schema.get("type", "string")))


if __name__ == "__main__":
    rows = [astuple(suggestion) for suggestion in _calls(Path(sys.argv[1]))]
    Path(sys.argv[2]).write_text(json.dumps(rows))
