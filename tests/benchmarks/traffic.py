"""Steady traffic on two replicas, with the stand-in holding the app to Slack's tiers."""

import asyncio
import time
from collections import Counter
from statistics import quantiles

from tests.benchmarks.children import model_server
from tests.benchmarks.figures import table, target
from tests.benchmarks.office import office
from tests.support.postgres import Postgres

_A_MINUTE = 48
_WARM_UP, _WINDOW = 120, 180  # Slack's bursts are used up before anything is counted.
_LATENCY, _READING = 2, 3


async def traffic(_):
    async def round_trip(number):
        await asyncio.sleep(number * 60 / _A_MINUTE)
        thread = team.new_thread()
        await thread.round_trip(_READING)
        return time.monotonic(), thread

    with Postgres(durable=True) as server:
        async with model_server(_LATENCY) as model, office() as team:
            url = server.new_database()
            for _ in range(2):
                await team.start_sayso(model, url)
            team.slack.rate_limits, since = True, time.monotonic() + _WARM_UP
            numbers = range((_WARM_UP + _WINDOW) * _A_MINUTE // 60)
            ended = await asyncio.gather(*map(round_trip, numbers))
            await team.settle(quiet=10)
    counted = [thread for at, thread in ended if since <= at < since + _WINDOW]
    calls = [call for call in team.slack.calls if since <= call.time < since + _WINDOW]
    made = Counter(call.method for call in calls)
    refused = Counter(call.method for call in calls if call.error == "ratelimited")
    table(
        ["Method", "Calls a minute", "Refused in all"],
        *([method, f"{n * 60 / _WINDOW:.0f}", refused[method]] for method, n in made.items()),
    )
    rate = len(counted) * 60 / _WINDOW
    target(f"Round trips a minute, of {_A_MINUTE} offered", f"{rate:.1f}", rate >= 45)
    p99 = quantiles((thread.seconds_to_settle for _, thread in ended), n=100)[-1]
    target(f"Click to settled card, p99 of {len(ended)}", f"{p99 * 1000:.0f} ms", p99 <= 2)
    stuck = sum(status != "active" for status in team.slack.statuses.values())
    target("Statuses left standing", stuck, not stuck)
