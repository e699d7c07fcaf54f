"""How many runs one replica and two finish, when the model is slow and their places are few."""

import asyncio
import time

from tests.benchmarks.children import model_server, new_database
from tests.benchmarks.figures import ratio, spread, table, target
from tests.benchmarks.office import office
from tests.benchmarks.parts import part
from tests.support.postgres import Postgres
from tests.support.process import eventually


@part(people=2, warm_up=0, window=0.5, latency=0)
async def replicas(rounds, people=48, warm_up=15, window=45, latency=2):
    """There are more people than two replicas have places for."""
    rates = {1: [], 2: []}
    with Postgres(durable=True) as server:
        async with model_server(latency) as model:
            for _ in range(max(rounds // 4, 1)):
                for number, kept in rates.items():
                    async with office() as team:
                        url = new_database(server.new_database())
                        for _ in range(number):
                            await team.start_sayso(model, url, limits="concurrent_runs = 16")
                        kept.append(await _runs_a_minute(team, people, warm_up, window))
    table(["Replicas", "Runs a minute"], *([n, spread(each, 0)] for n, each in rates.items()))
    gain = ratio(rates[2], rates[1])
    target("Two replicas against one", f"{gain:.2f}", gain >= 1.8)


async def _runs_a_minute(team, people, warm_up, window):
    async def keep_asking(person):
        await asyncio.sleep(person / people * warm_up / 2)
        while True:
            await team.round_trip()
            finished.append(time.monotonic())

    finished, since = [], time.monotonic() + warm_up
    async with asyncio.TaskGroup() as group:
        asking = [group.create_task(keep_asking(person)) for person in range(people)]
        await asyncio.sleep(warm_up + window)
        await eventually(lambda: finished and finished[-1] >= since)
        for task in asking:
            task.cancel()
    return sum(at >= since for at in finished) * 60 / (time.monotonic() - since)
