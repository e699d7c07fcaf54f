"""Steady traffic on two replicas, with the stand-in holding the app to Slack's tiers."""

import asyncio
import time
from collections import Counter
from statistics import quantiles

from tests.benchmarks.children import model_server
from tests.benchmarks.figures import table, target
from tests.benchmarks.office import office
from tests.benchmarks.parts import part
from tests.support.postgres import Postgres


@part(a_minute=180, warm_up=0, window=1, latency=0, reading=0, quiet=0.2)
async def traffic(_, *, a_minute=48, warm_up=120, window=180, latency=2, reading=3, quiet=10):
    """The warm-up uses up Slack's bursts before anything is counted."""

    async def round_trip(number):
        await asyncio.sleep(number * 60 / a_minute)
        thread = team.new_thread()
        await thread.round_trip(reading)
        return time.monotonic(), thread

    with Postgres(durable=True) as server:
        async with model_server(latency) as model, office() as team:
            url = server.new_database()
            for _ in range(2):
                await team.start_sayso(model, url)
            team.slack.rate_limits, since = True, time.monotonic() + warm_up
            numbers = range((warm_up + window) * a_minute // 60)
            ended = await asyncio.gather(*map(round_trip, numbers))
            await team.settle(quiet)
    counted = [thread for at, thread in ended if since <= at < since + window]
    calls = [call for call in team.slack.calls if since <= call.time < since + window]
    made = Counter(call.method for call in calls)
    refused = Counter(call.method for call in calls if call.error == "ratelimited")
    table(
        ["Method", "Calls a minute", "Refused in all"],
        *([method, f"{n * 60 / window:.0f}", refused[method]] for method, n in made.items()),
    )
    rate = len(counted) * 60 / window
    target(f"Round trips a minute, of {a_minute} offered", f"{rate:.1f}", rate >= 45)
    p99 = quantiles((thread.seconds_to_settle for _, thread in ended), n=100)[-1]
    target(f"Click to settled card, p99 of {len(ended)}", f"{p99 * 1000:.0f} ms", p99 <= 2)
    stuck = sum(status != "active" for status in team.slack.statuses.values())
    target("Statuses left standing", stuck, not stuck)
