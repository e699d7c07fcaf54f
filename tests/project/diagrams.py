"""Draws the state diagrams in the manual: `python -m tests.project.diagrams`."""

import re
from pathlib import Path

from sayso.domain.transitions import MOVES, NOT_RUN, RAN, CallState

PAGE = Path(__file__).parents[2] / "docs/internals/states.md"
GROUPS = {CallState: {"ran": RAN, "not_run": NOT_RUN}}


def diagram(states):
    """An arrow to a group stands for one to each of its states."""
    groups = GROUPS.get(states, {})
    lines = [f"%% {states.__name__}", "flowchart LR"]
    for name, members in groups.items():
        lines.append(f"    subgraph {name} [{name.replace('_', ' ')}]")
        lines += [f"        {state}" for state in states if state in members]
        lines.append("    end")
    for source, targets in MOVES[states].items():
        whole = [name for name, members in groups.items() if members <= targets]
        rest = targets.difference(*(groups[name] for name in whole))
        ends = [*(state for state in states if state in rest), *whole]
        lines.append(f"    {source} --> {' & '.join(ends)}")
    return "\n".join(lines)


def redrawn(page):
    by_name = {states.__name__: states for states in MOVES}
    return re.sub(r"%% (\w+)\n[^`]*", lambda old: f"{diagram(by_name[old[1]])}\n", page)


if __name__ == "__main__":
    PAGE.write_text(redrawn(PAGE.read_text()))
