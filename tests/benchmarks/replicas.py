"""How many runs one replica and two finish, when the model is slow and their places are few."""

import asyncio
import time

from tests.benchmarks.children import model_server
from tests.benchmarks.figures import ratio, spread, table, target
from tests.benchmarks.office import office
from tests.support.postgres import Postgres

_RUNS = 96
_LATENCY = 2


async def replicas(rounds):
    rates = {1: [], 2: []}
    with Postgres(durable=True) as server:
        async with model_server(_LATENCY) as model:
            for _ in range(max(rounds // 3, 1)):
                for number, kept in rates.items():
                    kept.append(await _runs_a_minute(model, server.new_database(), number))
    table(["Replicas", "Runs a minute"], *([n, spread(each, 0)] for n, each in rates.items()))
    gain = ratio(rates[2], rates[1])
    target("Two replicas against one", f"{gain:.2f}", gain >= 1.8)


async def _runs_a_minute(model, url, number):
    async with office() as team:
        for _ in range(number):
            await team.start_sayso(model, url, limits="concurrent_runs = 16")
        began = time.monotonic()
        await asyncio.gather(*(team.round_trip() for _ in range(_RUNS)))
        return _RUNS * 60 / (time.monotonic() - began)
