"""What many pending jobs cost a process that has nothing else to do."""

import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp

from sayso_handlers.standins.slack import text_of
from tests.benchmarks.children import model_server, new_database
from tests.benchmarks.crowd import multiply
from tests.benchmarks.figures import ratio, spread, table, target
from tests.benchmarks.office import PEOPLE, office
from tests.benchmarks.parts import part
from tests.support.process import eventually

_CHANNEL = "C0JOBS"
_TOOLS = '''
from sayso import Pending

@tool(risk="write")
async def roll_back(service: str) -> str:
    """Roll a service back. CI calls back when it has."""
    raise Pending("The pipeline is running.", timeout="2h")
'''
_CONFIG = {"tools": _TOOLS, "limits": '[[defaults.rules]]\ntool = "roll_back"\nmode = "allow"\n'}
_PENDING = "SELECT callback_token FROM calls WHERE state = 'under_way'"


@part(pending_jobs=5, idle=0.2, quiet=0.5)
async def jobs(rounds, pending_jobs=10_000, idle=30, quiet=3):
    memory, cpu = ([], []), ([], [])
    with TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("full.db", "empty.db")]
        urls = [new_database(f"sqlite:///{file}") for file in files]
        async with model_server() as model, office() as full, office() as empty:
            root = await _start_job(full, model, urls[0], quiet)
            (original,) = _pending(files[0])
            rows = await asyncio.to_thread(multiply, urls[0], pending_jobs - 1)
            print(f"{pending_jobs:,} pending jobs, all but one of them copies: {rows:,} rows\n")
            for _ in range(max(rounds // 3, 1)):
                bots = [
                    await team.start_sayso(model, url, **_CONFIG)
                    for team, url in zip((full, empty), urls, strict=True)
                ]
                await asyncio.sleep(quiet)
                before = [bot.cpu for bot in bots]
                await asyncio.sleep(idle)
                for number, (team, bot) in enumerate(zip((full, empty), bots, strict=True)):
                    memory[number].append(bot.memory)
                    cpu[number].append((bot.cpu - before[number]) / idle * 100)
                    await _kill(team, bot)
            pending = _pending(files[0])
            assert len(pending) == pending_jobs
            bot = await full.start_sayso(model, urls[0], **_CONFIG)
            await _call_back(bot, original)
            summary = await _post(full, root, lambda post: "All done." in text_of(post))
            assert "Done: *Roll back" in text_of(summary), text_of(summary)
            await _call_back(bot, copy := max(pending - {original}))
            await eventually(lambda: _pending(files[0]) == pending - {original, copy})
    table(
        ["", f"{pending_jobs:,} pending", "None"],
        ["Idle memory, MB", *map(spread, memory)],
        ["Idle CPU, % of a core", *(spread(each, 2) for each in cpu)],
    )
    print("A callback ended the original, and another a copy. The rest were still pending.\n")
    target("Idle memory added", f"{ratio(*memory) - 1:.1%}", ratio(*memory) < 1.05)


async def _start_job(team, model, url, quiet):
    slack, bot = team.slack, await team.start_sayso(model, url, **_CONFIG)
    slack.add_channel(_CHANNEL, "jobs")
    root = await slack.say(PEOPLE[0], _CHANNEL, f"<@{slack.bot_user_id}> Roll back the api.")
    await _post(team, root, lambda post: "Started:" in text_of(post))
    await team.settle(quiet)
    await _kill(team, bot)
    return root


async def _kill(team, bot):
    bot.process.kill()
    await bot.process.wait()
    await eventually(lambda: not team.slack.connections)


async def _post(team, root, is_it):
    slack = team.slack
    return await slack.until(lambda: next(filter(is_it, slack.thread(_CHANNEL, root)), None), 120)


def _pending(file):
    with closing(sqlite3.connect(file)) as database:
        return {token for (token,) in database.execute(_PENDING)}


async def _call_back(bot, token):
    url = f"{bot.url}/callbacks/{token}"
    async with aiohttp.request("POST", url, data="Rolled back.", raise_for_status=True):
        pass
