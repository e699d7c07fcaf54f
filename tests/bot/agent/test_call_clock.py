"""How progress moves a call's deadline, on a clock that the test winds."""

import asyncio

import pytest

from sayso.agent.execution.executor import CallClock


@pytest.mark.parametrize(
    ("reports_until", "ends_at", "why"),
    [
        (0, 30, "It did not finish within 30 seconds."),
        (60, 90, "It reported no more progress for 30 seconds."),
        (10_000, 600, "It reported progress, but did not finish within 10 minutes."),
    ],
)
async def test_progress_extends_the_timeout_only_so_far(monkeypatch, reports_until, ends_at, why):
    loop, clock, now = asyncio.get_running_loop(), CallClock(30), 0

    async def let_it_react():
        for _ in range(5):
            await asyncio.sleep(0)

    with monkeypatch.context() as patch:
        patch.setattr(loop, "time", lambda: now)
        waiting = asyncio.create_task(clock.wait_for(loop.create_future()))
        await let_it_react()
        while not waiting.done() and now < 1_000:
            now += 10
            await let_it_react()
            if now <= reports_until:
                clock.extend()
    assert (now, clock.why_it_ran_out()) == (ends_at, why)
