import asyncio
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from sayso.facade.conversations import LiveThread
from sayso_handlers.slack.inbound.catch_up import CatchUp
from tests.support.process import eventually


@pytest.mark.parametrize("turns", range(4))
async def test_it_stops_when_told_to_just_as_a_new_gap_wakes_it(turns):
    """Sayso's shutdown waits for this, and would wait for ever."""
    now, fetched = datetime.now(UTC), []

    async def live_threads(before, limit):
        return [LiveThread("C0OPS", ["1.000001"], now, now)] * limit  # So it rests before the next.

    async def said_since(channel, roots, since):
        fetched.append(channel)
        return []

    door, slack = SimpleNamespace(live_threads=live_threads), SimpleNamespace(said_since=said_since)
    catch_up = CatchUp(door, slack, lambda: None)
    running = asyncio.create_task(catch_up.run())
    catch_up.request()
    await eventually(lambda: fetched)

    catch_up.request()
    for _ in range(turns):
        await asyncio.sleep(0)
    running.cancel()
    await asyncio.wait([running], timeout=5)
    assert running.cancelled()
