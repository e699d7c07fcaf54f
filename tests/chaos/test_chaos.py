"""Small doses of what `make chaos` does."""

import pytest

from tests.chaos.commits import crash_in_turn
from tests.chaos.storm import Plan, storm

pytestmark = pytest.mark.slow


async def test_a_short_storm_breaks_no_promise(tmp_path, postgres_installed):
    plan = Plan(threads=8, kills=2, freezes=1, outages=1, drops=1, lease=2, patience=100)
    report = await storm(tmp_path, plan)
    print(report)
    assert report.violations == []


@pytest.mark.parametrize(("side", "numbers"), [("before", [1, 8, 15]), ("after", [4, 11, 18])])
async def test_a_crash_at_a_commit_breaks_no_promise(tmp_path, side, numbers):
    report = await crash_in_turn(tmp_path, side, numbers)
    print(report)
    assert report.violations == []
    assert report.counts[f"crashes {side} a commit"] == len(numbers)
