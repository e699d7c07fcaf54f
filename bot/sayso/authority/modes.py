"""Whether a tool runs, asks or is refused."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from fnmatch import fnmatchcase

from sayso.settings import Mode

NEEDS_ITS_NAME = "no pattern turns it on"
"""The source of the mode of a tool that is on by its name only, and that nothing names."""

_STRICTEST_FIRST = list(Mode)


@dataclass(frozen=True)
class Setting:
    """A tool's mode, and the entry that gave it."""

    mode: Mode
    source: str | None = None
    entry: str | None = None


class Gate(Enum):
    REFUSE = auto()
    ASK = auto()
    RUN = auto()


def find_mode(
    tables: Sequence[tuple[str, Mapping[str, Mode]]], tool: str, *, by_name_only: bool = False
) -> Setting:
    """`tables` are (source, table) pairs, the most specific first."""
    found = Setting(Mode.OFF, NEEDS_ITS_NAME if by_name_only else None)
    for source, table in reversed(tables):
        entry = _best_entry(table, tool)
        takes_its_name = found.mode is Mode.OFF and (by_name_only or found.entry == tool)
        if entry is not None and (entry == tool or not takes_its_name):
            found = Setting(table[entry], source, entry)
    return found


def _best_entry(table: Mapping[str, Mode], tool: str) -> str | None:
    if tool in table:
        return tool
    return max(
        (pattern for pattern in table if fnmatchcase(tool, pattern)),
        key=lambda pattern: (len(pattern), -_STRICTEST_FIRST.index(table[pattern])),
        default=None,
    )


def strictest(*modes: Mode) -> Mode:
    return min(modes, key=_STRICTEST_FIRST.index)


def gate(mode: Mode, risk: str, *, must_ask: bool, is_suspect: bool = False) -> Gate:
    """`is_suspect`: the call is one that `guarded` stops."""
    if mode is Mode.OFF:
        return Gate.REFUSE
    asks = {Mode.ASK: True, Mode.AUTO: risk != "read", Mode.GUARDED: is_suspect}
    return Gate.ASK if must_ask or asks.get(mode) else Gate.RUN
