"""The time from a replica's death in a model request until another sends that request again."""

import asyncio
import time

from tests.chaos.fleet import Fleet
from tests.support.team import done


async def takeover_time(folder, url, lease, delay):
    """`delay` moves the death along the cycle of renewals."""
    async with Fleet(folder, url, size=1, lease=lease) as fleet:
        fleet.model.script(lambda _: asyncio.Event().wait(), done())
        await fleet.at_full_strength()
        await fleet.ask()
        await fleet.asked_model(1)
        fleet.size = 2
        await fleet.at_full_strength()
        await asyncio.sleep(delay)
        assert len(fleet.model.requests) == 1, "The lease lapsed while its holder lived."
        fleet.size, died = 1, time.monotonic()
        await fleet.replicas[0].kill()
        await fleet.model.until(lambda: len(fleet.model.requests) == 2, timeout=60)
        return time.monotonic() - died
