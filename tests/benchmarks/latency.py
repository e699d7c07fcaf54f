"""How soon Sayso reacts: beside a bare Bolt handler, and with 200 threads under way."""

import asyncio

from tests.benchmarks.children import model_server
from tests.benchmarks.figures import percentile, ratio, spread, table, target
from tests.benchmarks.office import office
from tests.benchmarks.parts import part

_READING = 0.05
_DEADLINE = 3_000


async def in_turn(teams, trips, warm_up):
    """The waits of each team's bot, with one thing happening at a time."""
    waits = [[] for _ in teams]
    for number in range(-warm_up, trips):
        for team, kept in zip(teams, waits, strict=True):
            kept += [await team.round_trip(_READING)] * (number >= 0)
            await team.settle(_READING)
    return waits


@part(warm_up=0, trips_a_round=2)
async def reactions(rounds, warm_up=10, trips_a_round=10):
    async with model_server() as model, office() as ours, office() as bare:
        await ours.start_sayso(model)
        await bare.start_bare_bolt()
        waits = await in_turn([ours, bare], rounds * trips_a_round, warm_up)
    measures = {
        "sign_of_life": "Mention to first sign of life",
        "tool_start": "Click to tool start",
    }
    samples = {
        label: [[getattr(trip, name) for trip in trips] for trips in waits]
        for name, label in measures.items()
    }
    table(
        ["In ms", "Sayso", "Bare Bolt handler"],
        *([label, *map(spread, both)] for label, both in samples.items()),
    )
    for label, both in samples.items():
        times = ratio(*both)
        target(f"{label} against a bare handler", f"{times:.2f}", times <= 3)


@part(threads=3)
async def acks(rounds, threads=200):
    async def keep_busy(number):
        await asyncio.sleep(number / threads)  # People do not all speak in one millisecond.
        for _ in range(max(rounds // 3, 1)):
            await team.round_trip()

    async with model_server() as model, office() as team:
        await team.start_sayso(model)
        await team.round_trip()
        team.acks.clear()
        await asyncio.gather(*map(keep_busy, range(threads)))
        await team.settle()
    table(
        ["", "Acks", "p50, ms", "p99, ms", "Most, ms"],
        *(
            [kind, f"{len(each):,}", *(f"{percentile(each, at):.0f}" for at in (0.5, 0.99, 1))]
            for kind, each in team.acks.items()
        ),
    )
    p99 = max(percentile(each, 0.99) for each in team.acks.values())
    target(f"p99 of acks with {threads} threads", f"{p99:.0f} ms", p99 < _DEADLINE / 10)
