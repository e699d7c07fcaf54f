"""Where the whole process's CPU goes, and how large our own part of a request is."""

import json
import signal
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from sayso.agent.definition import Definition
from sayso.settings import load_settings
from sayso_handlers.playground.model_server.prompt import CHARACTERS_PER_TOKEN
from tests.benchmarks.children import CONTESTANTS, model_server
from tests.benchmarks.figures import table, target
from tests.benchmarks.office import office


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


async def prompt(_):
    with TemporaryDirectory() as folder:
        (config := Path(folder, "sayso.toml")).touch()
        prefix = Definition(load_settings(config), {}).prefix("C0OPS", None)
    characters = len(prefix.system) + len(json.dumps(prefix.tools))
    tokens = characters // CHARACTERS_PER_TOKEN
    estimate = f"{characters:,} characters, or about {tokens:,} tokens"
    target("System prompt and control tools", estimate, tokens < 1_200)
