from itertools import product

import pytest

from sayso.domain.transitions import UNSETTLED, CallState, IllegalMove, RunStatus, WaitState, move


def legal(states):
    pairs = set()
    for current, target in product(states, states):
        try:
            pairs.add((current, move(current, target)))
        except IllegalMove:
            continue
    return pairs


def test_only_a_pending_call_starts():
    assert {a for a, b in legal(CallState) if b is CallState.RUNNING} == {CallState.PENDING}


def test_what_has_ended_never_changes():
    assert {current for current, _ in legal(CallState)} == UNSETTLED
    assert RunStatus.FINISHED not in {current for current, _ in legal(RunStatus)}


@pytest.mark.parametrize("decision", [WaitState.APPROVED, WaitState.DENIED, WaitState.ANSWERED])
def test_only_an_open_wait_can_be_decided(decision):
    assert {a for a, b in legal(WaitState) if b is decision} == {WaitState.OPEN}
