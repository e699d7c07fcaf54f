"""Compaction for a model that cannot summarise. It keeps the turns, and its notes say where."""

import re

from sayso_handlers.standins.model import ReceivedRequest

_NOTES = "These notes are scripted. The turns are on page {} of the playground's notebook."
_PAGE = re.compile(_NOTES.format(r"(\d+)"))
_ASKS = "[Your notes so far:]\n"
_PART = "\n\n[The next part:]\n"


def is_compaction(request: ReceivedRequest) -> bool:
    return not request.tools and request.text.startswith(_ASKS)


class Notebook:
    def __init__(self) -> None:
        self._pages: list[str] = []

    def take_notes(self, request: ReceivedRequest) -> str:
        notes, _, part = request.text.partition(_PART)
        # A part either starts with a turn, or goes on where the last one was cut.
        gap = "\n\n" if part.startswith(("[The agent ", "[Now: ")) else ""
        self._pages.append(self.turns_behind(notes) + gap + part)
        return _NOTES.format(len(self._pages))

    def turns_behind(self, notes: str) -> str:
        page = _PAGE.search(notes)
        return self._pages[int(page[1]) - 1] if page else ""
