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
from tests.benchmarks.office import PEOPLE, office

_NATIVE_STATUS = "agents.sessions.setStatus"
_IMPORTS = {
    "Python": "sys",
    "Anthropic's SDK, with Pydantic": "anthropic",
    "SQLAlchemy and SQLModel": "sqlmodel",
    "Slack's SDK and Bolt, with aiohttp": "slack_bolt.async_app",
    "Sayso, and its smaller libraries": "sayso_handlers.cli, sayso_handlers.serve",
}


async def profile(rounds):
    async with model_server() as model, office() as team:
        timed = [sys.executable, CONTESTANTS / "sayso_timed.py"]
        bot = await team.start_sayso(model, command=timed)
        for trips in (20, rounds * 40):  # The first warm the caches.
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


async def imports(_):
    rows, before = [], 0
    async with child(sys.executable, "-uc", "while True: print(exec(input()))") as python:
        for name, modules in _IMPORTS.items():
            await python.order(f"import {modules}")
            rows.append([name, f"{python.memory - before:.0f}"])
            before = python.memory
    table(["", "MB"], *rows)


async def slack_calls(_):
    """Only the last model is slow enough for a progress message."""
    counts = []
    for latency, reading in [(0, 0), (2, 5), (6, 5)]:
        async with model_server(latency) as model, office() as team:
            await team.start_sayso(model)
            for _ in [*PEOPLE, "again"]:  # By the last, the caches are warm.
                before = len(team.slack.calls)
                await team.round_trip(reading)
                await team.settle(quiet=3)
            counts.append(Counter(call.method for call in team.slack.calls[before:]))
    table(
        ["Per round trip", "No waiting", "A model of 2 s", "A model of 6 s"],
        *([method, *(each[method] for each in counts)] for method in counts[0] | counts[2]),
    )
    most = max(each.total() - each[_NATIVE_STATUS] for each in counts[:2])
    target("Slack calls of a quick round trip, besides native status", most, most <= 4)


async def prompt(_):
    with TemporaryDirectory() as folder:
        (config := Path(folder, "sayso.toml")).touch()
        definition = Definition(load_settings(config), {})
        prefix = definition.offering("C0OPS", None, is_attended=True).prefix
    characters = len(prefix.system) + len(json.dumps(prefix.tools))
    tokens = characters // CHARACTERS_PER_TOKEN
    estimate = f"{characters:,} characters, or about {tokens:,} tokens"
    target("System prompt and control tools", estimate, tokens < 1_500)
