"""Where the whole process's CPU and memory go, and what it spends in tokens and Slack calls."""

import json
import signal
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from sayso.agent.definition.definition import Definition
from sayso.settings import load_settings
from sayso_handlers.standins.model.prompt import CHARACTERS_PER_TOKEN
from tests.benchmarks.children import CONTESTANTS, child, model_server
from tests.benchmarks.figures import table, target
from tests.benchmarks.office import PEOPLE, Thread, office
from tests.benchmarks.parts import part

_NATIVE_STATUS = "agents.sessions.setStatus"
_IMPORTS = {
    "Python": "sys",
    "Anthropic's SDK, with Pydantic": "anthropic",
    "SQLAlchemy and SQLModel": "sqlmodel",
    "Slack's SDK and Bolt, with aiohttp": "slack_bolt.async_app",
    "Sayso, and its smaller libraries": "sayso_handlers.cli, sayso_handlers.serve",
}


@part(warm_up=1, trips_a_round=5)
async def profile(rounds, warm_up=20, trips_a_round=40):
    async with model_server() as model, office() as team:
        timed = [sys.executable, CONTESTANTS / "sayso_timed.py"]
        bot = await team.start_sayso(model, command=timed)
        for trips in (warm_up, rounds * trips_a_round):
            for _ in range(trips):
                await team.round_trip()
            await team.settle()
            bot.process.send_signal(signal.SIGUSR1)
            seconds, commits, statements = json.loads(await bot.line())
    total = sum(seconds.values())
    table(
        ["", "Share of CPU"],
        *(
            [name, f"{seconds[name] / total:.0%}"]
            for name in sorted(seconds, key=seconds.get)[::-1]
        ),
    )
    print(
        f"A round trip has {commits / trips:.0f} commits and {statements / trips:.0f} statements."
    )


@part()
async def imports(_):
    rows, before = [], 0
    async with child(sys.executable, "-uc", "while True: print(exec(input()))") as python:
        for name, modules in _IMPORTS.items():
            await python.order(f"import {modules}")
            rows.append([name, f"{python.memory - before:.0f}"])
            before = python.memory
    table(["", "MB"], *rows)


@part(paces=[(0, 0)], quiet=0.2)
async def slack_calls(_, paces=((0, 0), (2, 5), (6, 5)), quiet=3):
    """Only the third model is slow enough for a progress message."""
    counts = []
    for latency, reading in paces:
        async with model_server(latency) as model, office() as team:
            team.slack.add_channel("C0OPS", "ops")
            await team.start_sayso(model)
            for seconds in (0, reading):  # The first warms the caches.
                before = len(team.slack.calls)
                await Thread(team, PEOPLE[0], "C0OPS").round_trip(seconds)
                await team.settle(quiet)
            counts.append(Counter(call.method for call in team.slack.calls[before:]))
    table(
        ["Per round trip", *(f"A model of {latency} s" for latency, _ in paces)],
        *([method, *(each[method] for each in counts)] for method in counts[0] | counts[-1]),
    )
    most = max(each.total() - each[_NATIVE_STATUS] for each in counts[:2])
    target("Slack calls of a quick round trip, besides native status", most, most <= 4)


@part()
async def prompt(_):
    with TemporaryDirectory() as folder:
        (config := Path(folder, "sayso.toml")).touch()
        definition = Definition(load_settings(config), {})
        prefix = definition.offering("C0OPS", None, is_attended=True).prefix
    characters = len(prefix.system) + len(json.dumps(prefix.tools))
    tokens = characters // CHARACTERS_PER_TOKEN
    estimate = f"{characters:,} characters, or about {tokens:,} tokens"
    target("System prompt and control tools", estimate, tokens < 1_500)
