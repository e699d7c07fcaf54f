"""`make mutants` is seldom run, so this says at once when the code moves from under one."""

import pytest

from tests.chaos.kinds import KINDS
from tests.chaos.mutants import MUTANTS


@pytest.mark.parametrize("name", MUTANTS)
def test_a_mutant_still_applies(name):
    mutant = MUTANTS[name]
    assert mutant.compiled().co_name == mutant.function.replace(":", ".").rpartition(".")[2]
    assert {*mutant.plan.kinds.split(",")} <= {*KINDS}
