"""What grows with the record: many waiting runs, the plans of queries, and a long thread."""

import asyncio
import re
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import aiohttp
from sqlalchemy import NullPool, create_engine

from tests.benchmarks.children import CONTESTANTS, model_server, new_database
from tests.benchmarks.crowd import multiply
from tests.benchmarks.figures import ratio, spread, table, target
from tests.benchmarks.latency import in_turn
from tests.benchmarks.office import PEOPLE, office
from tests.benchmarks.parts import part
from tests.support.postgres import Postgres


async def with_waiting_runs(model, url, number, quiet):
    """Returns how many rows they take."""
    async with office() as team:
        await team.start_sayso(model, url)
        await team.new_thread().ask()
        await team.settle(quiet)
    return await asyncio.to_thread(multiply, url, number - 1)


@part(runs=20, warm_up=0, idle=0.2, quiet=0.3)
async def waiting(rounds, runs=100_000, warm_up=10, idle=30, quiet=3):
    with tempfile.TemporaryDirectory() as folder:
        urls = [new_database(f"sqlite:///{folder}/{name}.db") for name in ("full", "empty")]
        async with model_server() as model:
            rows = await with_waiting_runs(model, urls[0], runs, quiet)
            size = Path(folder, "full.db").stat().st_size / 1e6
            print(f"{runs:,} waiting runs: {rows:,} rows, {size:,.0f} MB\n")
            await _compare(
                model, urls, rounds, runs=runs, warm_up=warm_up, seconds=idle, quiet=quiet
            )
            await _read_plans(model, urls[0], Path(folder, "full.db"), quiet)


async def _compare(model, urls, rounds, *, runs, warm_up, seconds, quiet):
    starts = [[], []]
    for _ in range(max(rounds // 2, 1)):
        for url, times in zip(urls, starts, strict=True):
            async with office() as team:
                began = time.monotonic()
                await team.start_sayso(model, url)
                times.append(time.monotonic() - began)
    async with office() as full, office() as empty:
        teams = [full, empty]
        bots = [await team.start_sayso(model, url) for team, url in zip(teams, urls, strict=True)]
        waits = await in_turn(teams, rounds * 5, warm_up)
        clicks = [[trip.tool_start for trip in each] for each in waits]
        await asyncio.sleep(quiet)
        before = [bot.cpu for bot in bots]
        await asyncio.sleep(seconds)
        idle = [(bot.cpu - cpu) / seconds for bot, cpu in zip(bots, before, strict=True)]
        memory = [bot.memory for bot in bots]
        looks = [await _look_around(team, bot) for team, bot in zip(teams, bots, strict=True)]
    table(
        ["", f"{runs:,} waiting", "Empty"],
        ["Idle memory, MB", *(f"{each:.0f}" for each in memory)],
        ["Idle CPU, of a core", *(f"{each:.2%}" for each in idle)],
        ["Click to tool start, ms", *map(spread, clicks)],
        ["Start-up, s", *map(spread, starts)],
        *([f"{name}, ms", *(f"{each[name]:,.0f}" for each in looks)] for name in looks[0]),
    )
    target("Memory against empty", f"{memory[0] / memory[1]:.2f}", memory[0] <= 1.1 * memory[1])
    target("Idle CPU", f"{idle[0]:.2%}", idle[0] < 0.01)
    target("Click latency against empty", f"{ratio(*clicks):.2f}", ratio(*clicks) <= 1.5)
    target("Start-up against empty", f"{ratio(*starts):.2f}", ratio(*starts) <= 1.5)


async def _look_around(team, bot):
    """Milliseconds for the other things that people and monitors ask of it."""
    slack, person = team.slack, PEOPLE[0]

    async def home():
        await slack.open_home(person)
        await slack.until(lambda: person in slack.homes, 60)

    async def status():
        assert await slack.command(person, "C0R0", "/sayso status")
        await slack.until(lambda: slack.ephemerals, 60)

    async def metrics():
        async with aiohttp.request("GET", f"{bot.url}/metrics", raise_for_status=True) as response:
            await response.read()

    times = {}
    for name, look in {"App Home": home, "`/sayso status`": status, "`/metrics`": metrics}.items():
        began = time.monotonic()
        await look()
        times[name] = (time.monotonic() - began) * 1000
    return times


async def _read_plans(model, url, file, quiet):
    async with office() as team:
        traced = [sys.executable, CONTESTANTS / "sayso_traced.py"]
        bot = await team.start_sayso(model, url, command=traced)
        await team.round_trip()
        await team.new_thread(in_dm=True).round_trip()
        await _look_around(team, bot)
        await team.settle(quiet)
        statements = (bot.folder / "statements").read_text().splitlines()
    shapes = {re.sub(r"'(?:[^']|'')*'|\b\d+\b", "?", each): each for each in statements}
    with closing(sqlite3.connect(file)) as database:
        plans = {
            shape: [step for *_, step in database.execute(f"EXPLAIN QUERY PLAN {each}")]
            for shape, each in shapes.items()
            if each.startswith(("SELECT", "UPDATE", "DELETE")) and "sqlite_" not in each
        }
    scans = {step for steps in plans.values() for step in steps if step.startswith("SCAN")}
    print(f"\nSQLite's plans for {len(plans)} statements. Not by a range of an index:")
    print(*sorted(scans), sep="\n")


@part(runs=20, quiet=0.3)
async def postgres_plans(rounds, runs=50_000, quiet=3):
    """PostgreSQL plans by its statistics, so this counts the rows that it really read."""
    read = "SELECT relname, seq_tup_read + coalesce(idx_tup_fetch, 0) FROM pg_stat_user_tables"
    trips = rounds * 5
    with Postgres() as server:
        url = new_database(server.new_database())
        async with model_server() as model:
            rows = await with_waiting_runs(model, url, runs, quiet)

            async def count():
                await asyncio.sleep(1)  # A session reports its counts as it ends.
                with create_engine(url, poolclass=NullPool).connect() as database:
                    return dict(database.exec_driver_sql(read).all())

            before = await count()
            async with office() as team:
                await team.start_sayso(model, url)
                for _ in range(trips):
                    await team.round_trip()
                await team.settle(quiet)
            after = await count()
    each = {name: (after[name] - before[name]) / trips for name in after}
    print(f"PostgreSQL with {rows:,} rows\n")
    table(
        ["Table", "Rows read per round trip"],
        *([name, f"{each[name]:,.0f}"] for name in sorted(each, key=each.get, reverse=True)[:6]),
        ["All", f"{sum(each.values()):,.0f}"],
    )


@part(short=3, long=6, quiet=0.2)
async def history(rounds, short=10, long=100, quiet=3):
    cpu, stored = {short: [], long: []}, {short: [], long: []}
    async with model_server() as model, office() as team:
        bot = await team.start_sayso(model)
        await team.round_trip()
        for _ in range(max(rounds // 3, 1)):
            await team.settle(quiet)
            thread, at_first = team.new_thread(), _bytes_in(team.database)
            for length in range(1, long + 1):
                before = bot.cpu
                await thread.round_trip()
                for mark in cpu:
                    if 0 <= mark - length < 3:
                        cpu[mark].append((bot.cpu - before) * 1000 / 3)
                if length in stored:
                    await team.settle(quiet)
                    stored[length].append((_bytes_in(team.database) - at_first) / 1000)
            report = await model.report()
            assert report["extending"] == report["following"] >= 3 * long - 1, report
    table(
        ["Round trips in the thread", "CPU per turn, ms", "Stored, kB"],
        *([length, spread(cpu[length]), spread(stored[length], 0)] for length in cpu),
    )
    for name, samples in {"CPU per turn": cpu, "Stored bytes": stored}.items():
        times = ratio(samples[long], samples[short])
        target(f"{name} at ten times the history", f"{times:.2f}", round(times, 1) <= 10)


def _bytes_in(file):
    """Of all values. Pages would round them."""
    with closing(sqlite3.connect(file)) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        rows = (row for (name,) in tables for row in database.execute(f'SELECT * FROM "{name}"'))
        sizes = (len(v.encode()) if isinstance(v, str) else 8 for row in rows for v in row)
        return sum(sizes)
