"""The tools that a request offers the scripted model, and how a move reaches one that it omits."""

import re
from dataclasses import dataclass, replace
from typing import Self

from sayso_handlers.standins.model import ReceivedRequest

from .script import Move
from .transcript import BRIDGE, Result

_DESCRIBED_TOOL = re.compile(r"\n\n([\w-]+): .*?\nArguments: \{", re.DOTALL)
_INDEX = "Index, by source:"


@dataclass(frozen=True)
class OfferedTools:
    listed: list[str]
    bridge: str | None
    """`use_tool`, if the channel has too many tools to list."""

    @classmethod
    def of(cls, request: ReceivedRequest) -> Self:
        described = request.system.partition("\n\nTools:")[2]
        listed = [*(request.tools or _DESCRIBED_TOOL.findall(described))]
        has_index = _INDEX in f"{request.body.get('tools')}{described}"
        return cls(listed, next(filter(BRIDGE.fullmatch, listed), None) if has_index else None)

    def can_reach(self, tool: str) -> bool:
        return tool in self.listed or _connector(tool) in self.listed

    def may_hide(self, tool: str) -> bool:
        """Whether there may be such a tool, although it is not listed. Only the bot can tell."""
        return tool not in self.listed and (bool(self.bridge) or self.can_reach(tool))

    def route(self, move: Move) -> Move:
        if move.tool in self.listed or move.tool == "done":
            return move
        if _connector(move.tool) in self.listed:
            return Move(_connector(move.tool), {}, "Its tools appear once someone has signed in.")
        if self.bridge:
            call = {"name": move.tool, "arguments": move.arguments}
            return replace(move, tool=self.bridge, arguments=call)
        return move

    def is_only_a_sign_in(self, result: Result, move: Move) -> bool:
        """Whether the move is still to be made, now that its tool has appeared."""
        is_connector = move.tool != result.tool == _connector(move.tool)
        return is_connector and not result.is_error and move.tool in self.listed


def _connector(tool: str) -> str:
    return f"{tool.partition('__')[0]}__connect"
