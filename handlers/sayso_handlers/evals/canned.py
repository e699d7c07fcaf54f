"""Tools that keep their names, schemas and risks, and give canned results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from sayso_handlers.evals.scenario import Canned, ScriptedCall
from sayso_tools.contract import Arguments, Tool, ToolContext, ToolError
from sayso_tools.support.calling import as_text


class Pantry:
    def __init__(self, results: Sequence[Canned]) -> None:
        self._results = results
        self._used: set[int] = set()
        self.missed: list[ScriptedCall] = []
        """Calls for which nothing was canned."""

    def stand_ins(self, tools: Mapping[str, Tool]) -> dict[str, Tool]:
        """A skill acts only through other tools, so it keeps its code unless it is canned."""
        canned = {each.tool for each in self._results}
        return {
            name: replace(
                tool,
                run=tool.run if tool.is_skill and name not in canned else partial(self._run, name),
                describe=None,
                preview=None,
                undo=None,
            )
            for name, tool in tools.items()
        }

    async def _run(self, name: str, arguments: Arguments, _: ToolContext) -> str:
        """Those that match are given in turn, and the last of them again and again."""
        call = ScriptedCall(tool=name, arguments=arguments)
        matches = [index for index, each in enumerate(self._results) if each.covers(call)]
        if not matches:
            self.missed.append(call)
            raise ToolError("The scenario has no result for this call.")
        index = next((index for index in matches if index not in self._used), matches[-1])
        self._used.add(index)
        canned = self._results[index]
        if canned.error:
            raise ToolError(canned.error)
        return as_text(canned.result)
