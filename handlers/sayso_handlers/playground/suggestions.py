"""Things to try. For a team's own config, they are `call` lines built from its tools' schemas."""

import asyncio
import json
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

from sayso.agent.definition.definition import Definition
from sayso.facade.policy import LOOP_TOOLS
from sayso.runtime.mcp_servers import discover_tools
from sayso.settings import load_settings, load_tools
from sayso_handlers.evals.made_up_ids import channel_id
from sayso_tools.builtin.files import FILE_TOOL_NAMES

from .example_values import NO_EXAMPLE, example
from .tether import tethered_python

POST_AS = "/post-as"
"""The playground's own command, which makes an app post."""

_PER_CHANNEL = 6


@dataclass(frozen=True)
class Suggestion:
    channel: str
    text: str
    note: str
    file: tuple[str, str] | None = None
    """The name and the base64 of a file to attach."""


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
    definition = Definition(settings, load_tools(settings, reserved=LOOP_TOOLS))
    definition = asyncio.run(discover_tools(definition))
    keys = {channel_id(key): key for key in ("#general", *settings.channels)}
    for channel, key in keys.items():
        for trigger in settings.channels[key].triggers if key in settings.channels else ():
            post = f"{POST_AS} {trigger.app} Something is wrong."
            yield Suggestion(channel, post, "This app's post starts a run.")
        # The team's own tools come first, and then those that show a card.
        own_first = sorted(
            definition.actions(key),
            key=lambda tool: (tool.name in FILE_TOOL_NAMES, tool.risk == "read"),
        )
        for tool in own_first[:_PER_CHANNEL]:
            try:
                arguments = json.dumps(example(tool.schema), ensure_ascii=False)
            except NO_EXAMPLE:
                arguments = "{}"
            purpose = tool.description.strip().partition("\n")[0]
            yield Suggestion(channel, f"call {tool.name} {arguments}", purpose)


if __name__ == "__main__":
    rows = [astuple(suggestion) for suggestion in _calls(Path(sys.argv[1]))]
    Path(sys.argv[2]).write_text(json.dumps(rows))
