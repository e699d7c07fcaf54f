"""A first mention in a long thread: what it costs, and what it does to other channels."""

import asyncio
import os
from itertools import count

from sayso_handlers.standins.slack import buttons
from tests.benchmarks.children import model_server
from tests.benchmarks.contestants.workload import REQUEST
from tests.benchmarks.figures import percentile, ratio, spread, table, target
from tests.benchmarks.office import PEOPLE, office
from tests.benchmarks.parts import part

_ELSEWHERE = "Mentions and clicks"
_REMARK_EVERY = 0.02
_channels = (f"C0L{number}" for number in count())


@part(short=5, long=10, quiet=0.2)
async def first_mention(rounds, short=400, long=4_000, quiet=1.5):
    cpu, acks = {short: [], long: []}, {short: [], long: []}
    load = os.getloadavg()[0]
    async with model_server() as model, office() as team:
        bot = await team.start_sayso(model, limits="[agent]\ncompact_at = 900_000\n")
        await _mention(team, *_seed(team, short))
        elsewhere = team.new_thread()
        await elsewhere.round_trip()
        for _ in range(rounds):
            for length in cpu:
                thread = _seed(team, length)
                await team.settle(quiet)
                before = bot.cpu
                await _mention(team, *thread)
                cpu[length].append((bot.cpu - before) * 1000)
                # Apart, since the remarks cost CPU too.
                acks[length] += await _acks_during_mention(team, elsewhere, _seed(team, length))
            await model.report()
    table(
        ["Messages", "CPU to the card, ms", "Acks elsewhere", "p50, ms", "p99, ms", "Most, ms"],
        *(
            [f"{length:,}", spread(cpu[length], 0), f"{len(each):,}"]
            + [f"{percentile(each, at):.0f}" for at in (0.5, 0.99, 1)]
            for length, each in acks.items()
        ),
    )
    print(f"Load average: {load:.1f} before, {os.getloadavg()[0]:.1f} after\n")
    times, slowest = ratio(cpu[long], cpu[short]), max(acks[long])
    target("CPU at ten times the messages", f"{times:.1f}", times <= 15)
    target("Slowest ack elsewhere meanwhile", f"{slowest:.0f} ms", slowest < 300)


def _seed(team, length):
    """Its messages are short enough for all of them to be read."""
    channel = next(_channels)
    team.slack.add_channel(channel, channel.lower())
    texts = (f"Remark {number} for <@{PEOPLE[0]}>" for number in range(length))
    return channel, team.slack.seed_thread(channel, PEOPLE, texts)


async def _mention(team, channel, root):
    slack = team.slack
    await slack.say(PEOPLE[0], channel, f"<@{slack.bot_user_id}> {REQUEST}", thread_ts=root)
    while True:
        async with asyncio.timeout(600):
            _, call = await team.calls_in(root).get()
        if call.method == "chat.postMessage" and "Approve" in buttons(call.args):
            return


async def _acks_during_mention(team, elsewhere, thread):
    """Of remarks in another of the bot's threads, each of which is stored before its ack."""
    await team.settle()
    team.acks.clear()
    mention = asyncio.create_task(_mention(team, *thread))
    while not mention.done():
        await elsewhere.remark()
        await asyncio.sleep(_REMARK_EVERY)
    await mention
    await team.slack.acked(120)
    return team.acks[_ELSEWHERE]
