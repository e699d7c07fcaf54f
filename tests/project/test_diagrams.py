import re

from sayso.domain.transitions import MOVES, CallState, RunStatus, WaitState, move
from tests.project.diagrams import PAGE, diagram


def test_the_state_diagrams_are_those_of_the_code():
    """To mend it, run `python -m tests.project.diagrams`."""
    for states in MOVES:
        assert f"```mermaid\n{diagram(states)}\n```" in PAGE.read_text()


def test_the_diagram_of_an_approval_makes_only_legal_moves():
    states = {"run": RunStatus.WORKING, "call": CallState.PENDING, "card": WaitState.OPEN}
    page = PAGE.with_name("architecture.md").read_text()
    for subject, target in re.findall(r"\b(run|call|card) → (\w+)", page):
        states[subject] = move(states[subject], type(states[subject])(target))
    assert [*states.values()] == [RunStatus.FINISHED, CallState.SUCCEEDED, WaitState.APPROVED]
