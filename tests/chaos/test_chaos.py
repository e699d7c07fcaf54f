"""Small doses of what `make chaos` does."""

import pytest

from tests.chaos.commits import crash_in_turn
from tests.chaos.kinds import SHARES
from tests.chaos.plan import Plan
from tests.chaos.storm import storm

pytestmark = pytest.mark.slow


async def test_a_short_storm_of_every_kind_breaks_no_promise(tmp_path, pgbouncer_installed):
    faults = {"kills": 1, "freezes": 1, "restarts": 2, "outages": 1, "drops": 1}
    threads = sum(kind.party for kind in SHARES)
    plan = Plan(pooler="pgbouncer", threads=threads, longest_outage=3, patience=150, **faults)
    report = await storm(tmp_path, plan)
    print(report)
    assert report.violations == []


@pytest.mark.parametrize(("side", "numbers"), [("before", [1, 8, 15]), ("after", [4, 11, 18])])
async def test_a_crash_at_a_commit_breaks_no_promise(tmp_path, side, numbers):
    report = await crash_in_turn(tmp_path, side, numbers)
    print(report)
    assert report.violations == []
    assert report.faults[f"crashes {side} a commit"] == len(numbers)
