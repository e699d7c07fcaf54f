"""What a thousand open long polls cost, and how soon each hears its decision."""

import asyncio
import re
import resource
import time
from contextlib import suppress

import aiohttp

from sayso_handlers.standins.slack import buttons, text_of
from tests.benchmarks.children import model_server
from tests.benchmarks.figures import percentile, spread, table, target
from tests.benchmarks.office import PEOPLE, office
from tests.benchmarks.parts import part
from tests.support.process import eventually

_CLICKS_A_SECOND = 25
_CHANNELS = [f"C0CI{number}" for number in range(20)]  # The stand-in is slow in a long channel.
_CLIENT = """
[clients.ci{number}]
token = "made-up-token-of-{channel}"
channel = "{channel}"
requests_per_minute = 10_000
max_open = 100
[channels.{channel}]
tools = {{ ci{number}__deploy = "ask" }}
approvers = ["{approver}"]
"""


class Pipeline:
    def __init__(self, http, url, number):
        self._http, self._url, self._number = http, f"{url}/v1/approvals", number
        self._headers = {"Authorization": f"Bearer made-up-token-of-{_channel(number)}"}

    async def ask(self):
        body = {"action": "deploy", "arguments": {"build": f"build-{self._number}-"}}
        headers = self._headers | {"Idempotency-Key": str(self._number)}
        async with self._http.post(self._url, json=body, headers=headers) as response:
            self._url += f"/{(await response.json())['id']}"

    async def poll(self, wait=60):
        async with self._http.get(f"{self._url}?wait={wait}", headers=self._headers) as response:
            return (await response.json())["status"]

    async def hear(self):
        while (status := await self.poll()) == "pending":
            pass
        assert status == "approved", status
        return time.monotonic()


@part(callers=5, idle=0.3, patience=0.2)
async def long_polls(_, callers=1_000, idle=5, patience=3):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # Sayso inherits it.
    config = "".join(
        _CLIENT.format(number=number, channel=channel, approver=PEOPLE[0])
        for number, channel in enumerate(_CHANNELS)
    )
    async with (
        model_server() as model,
        office() as team,
        aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), raise_for_status=True
        ) as http,
    ):
        for channel in _CHANNELS:
            team.slack.add_channel(channel, channel.lower())
        bot = await team.start_sayso(model, limits=config)
        pipelines = [Pipeline(http, bot.url, number) for number in range(callers)]
        for first in range(0, callers, 10):
            await asyncio.gather(*(each.ask() for each in pipelines[first : first + 10]))
        await team.settle(1)
        await eventually(lambda: len(_cards(team.slack)) == callers)
        cards, before = _cards(team.slack), bot.memory

        polls = [asyncio.create_task(each.hear()) for each in pipelines]
        await asyncio.sleep(idle)
        cpu = bot.cpu
        await asyncio.sleep(idle)
        added, idle_cpu = bot.memory - before, (bot.cpu - cpu) / idle
        assert not any(poll.done() for poll in polls)

        after_hanging_up = []
        for _ in range(3):
            with suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    await asyncio.gather(*(each.poll(int(patience) + 1) for each in pipelines))
            await asyncio.sleep(patience)
            after_hanging_up.append(f"{bot.memory - before:.1f}")

        clicked, cpu = [], bot.cpu
        async with asyncio.TaskGroup() as clicks:
            for card in cards:
                clicked.append(time.monotonic())
                clicks.create_task(team.slack.click(PEOPLE[0], card, "Approve"))
                await asyncio.sleep(1 / _CLICKS_A_SECOND)
        heard = await asyncio.gather(*polls)
        each_decision = (bot.cpu - cpu) / callers * 1000
        stopping = await _seconds_to_stop(bot, Pipeline(http, bot.url, callers), callers, idle)
    waits = [(end - start) * 1000 for start, end in zip(clicked, heard, strict=True)]
    table(
        [f"{callers:,} long polls", ""],
        ["Memory added, MB", f"{added:.1f}"],
        ["The same, after each of three more thousands hang up", ", ".join(after_hanging_up)],
        ["CPU while they wait, of a core", f"{idle_cpu:.1%}"],
        ["CPU for each decision, ms", f"{each_decision:.1f}"],
        ["Click to ack, ms", spread(team.acks["Mentions and clicks"], 0)],
        ["Click to answer, ms", spread(waits, 0)],
        ["Its p99, ms", f"{percentile(waits, 0.99):,.0f}"],
        ["SIGTERM to exit, with as many open, s", f"{stopping:.1f}"],
    )
    target("Memory added", f"{added:.1f} MB", added < 50)
    target("The longest from a click to its answer", f"{max(waits):,.0f} ms", max(waits) < 1000)


async def _seconds_to_stop(bot, pipeline, callers, idle):
    await pipeline.ask()
    polls = asyncio.gather(*(pipeline.poll() for _ in range(callers)))
    await asyncio.sleep(idle)
    await pipeline.poll(0)  # Once this is answered, the earlier ones have been taken.
    began = time.monotonic()
    bot.process.terminate()
    assert {*await polls} == {"pending"}
    assert await bot.process.wait() == 0
    return time.monotonic() - began


def _channel(number):
    return _CHANNELS[number % len(_CHANNELS)]


def _cards(slack):
    """In the order of their pipelines."""
    cards = (
        post | {"channel": channel}
        for channel in _CHANNELS
        for post in slack.channels[channel].messages.values()
        if "Approve" in buttons(post)
    )
    return sorted(cards, key=lambda card: int(re.search(r"build-(\d+)-", text_of(card))[1]))
