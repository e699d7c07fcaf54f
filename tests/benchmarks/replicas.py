"""How many runs one replica and two finish, when the model is slow and their places are few."""

import asyncio
import time
from contextlib import suppress

from tests.benchmarks.children import model_server
from tests.benchmarks.figures import ratio, spread, table, target
from tests.benchmarks.office import office
from tests.support.postgres import Postgres

_PEOPLE = 48  # More than two replicas have places for.
_WARM_UP, _WINDOW = 15, 45
_LATENCY = 2


async def replicas(rounds):
    rates = {1: [], 2: []}
    with Postgres(durable=True) as server:
        async with model_server(_LATENCY) as model:
            for _ in range(max(rounds // 4, 1)):
                for number, kept in rates.items():
                    kept.append(await _runs_a_minute(model, server.new_database(), number))
    table(["Replicas", "Runs a minute"], *([n, spread(each, 0)] for n, each in rates.items()))
    gain = ratio(rates[2], rates[1])
    target("Two replicas against one", f"{gain:.2f}", gain >= 1.8)


async def _runs_a_minute(model, url, number):
    async def keep_asking(person):
        await asyncio.sleep(person / _PEOPLE * _WARM_UP / 2)
        while True:
            await team.round_trip()
            finished.append(time.monotonic())

    async with office() as team:
        for _ in range(number):
            await team.start_sayso(model, url, limits="concurrent_runs = 16")
        finished, since = [], time.monotonic() + _WARM_UP
        with suppress(TimeoutError):
            async with asyncio.timeout(_WARM_UP + _WINDOW):
                await asyncio.gather(*map(keep_asking, range(_PEOPLE)))
        return sum(at >= since for at in finished) * 60 / _WINDOW
