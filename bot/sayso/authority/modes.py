"""Whether a tool runs, asks or is refused."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from fnmatch import fnmatchcase

from sayso.settings import Mode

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


def find_mode(tables: Sequence[tuple[str, Mapping[str, Mode]]], tool: str) -> Setting:
    """`tables` are (source, table) pairs, the most specific first."""
    found = Setting(Mode.OFF)
    for source, table in reversed(tables):
        entry = _best_entry(table, tool)
        off_by_name = found.mode is Mode.OFF and found.entry == tool
        if entry is not None and (entry == tool or not off_by_name):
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
