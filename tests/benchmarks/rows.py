"""`for_each` over a spreadsheet: its CPU, its Slack calls, and what it does to other threads."""

import asyncio
import io
import os
import time
from collections import Counter
from dataclasses import dataclass
from itertools import count, pairwise

from xlsxwriter import Workbook

from sayso_handlers.standins.slack import buttons, text_of
from tests.benchmarks.children import model_server
from tests.benchmarks.figures import ratio, spread, table, target
from tests.benchmarks.office import PEOPLE, office
from tests.benchmarks.parts import part

_REQUESTER, _LEAD, _ACCOUNTANT = PEOPLE[:3]
_CHANNEL = "C0REFUNDS"
_PROGRESS = "Progress edits"
_TOOLS = '''
from decimal import Decimal

@tool(risk="write", describe=lambda order, amount: f"Refund ${amount} on order {order}")
async def refund(order: str, amount: Decimal, shop: str) -> str:
    """Refund an order."""
    return f"Refunded {order}"
'''
_POLICY = f"""
[channels.{_CHANNEL}]
tools = {{ for_each = "auto" }}

[totals.refunded]
tool = "refund"
sum = "args.amount"
per = "args.shop"
window = "24h"

[[defaults.rules]]
tool = "refund"
when = "totals.refunded > 5000"
approvers = ["S0FINANCE"]

[[defaults.rules]]
tool = "refund"
approvers = ["{_LEAD}", "S0FINANCE"]
"""
_shops = (f"shop-{number}" for number in count())


@dataclass(frozen=True)
class Cost:
    cpu: float
    cpu_of_children: float
    seconds: float
    calls: Counter
    gaps: list[float]
    """Seconds between progress edits."""

    @property
    def other_calls(self):
        return self.calls.total() - self.calls[_PROGRESS]


@part(few=4, many=10, alone=0, quiet=0.2)
async def rows(rounds, few=500, many=5_000, alone=10, quiet=3):
    load, costs = os.getloadavg()[0], {few: [], many: []}
    async with model_server() as model, office() as team:
        team.slack.add_channel(_CHANNEL, "refunds")
        team.slack.add_group("S0FINANCE", "finance", PEOPLE[2:])
        bot = await team.start_sayso(model, limits=_POLICY, tools=_TOOLS)
        # Nobody has been looked up yet, and its CPU includes imports.
        first = await _cost(team, bot, few, quiet)
        for _ in range(max(rounds // 3, 1)):
            for size, samples in costs.items():
                samples.append(await _cost(team, bot, size, quiet))
        waits = await _waits_elsewhere(team, many, alone)
        await model.report()
    cpu = {size: [each.cpu for each in samples] for size, samples in costs.items()}
    table(
        ["Rows", "CPU, s", "Its children's, s", "Mention to summary, s"],
        *(
            [
                f"{size:,}",
                spread(cpu[size], 2),
                spread([each.cpu_of_children for each in samples], 2),
                spread([each.seconds for each in samples]),
            ]
            for size, samples in costs.items()
        ),
    )
    most = {size: max(each, key=lambda cost: cost.other_calls) for size, each in costs.items()}
    columns = [first, *most.values()]
    table(
        ["Slack calls", f"{few:,} rows, just after a start", f"{few:,} rows", f"{many:,} rows"],
        *(
            [method, *(each.calls[method] for each in columns)]
            for method in sorted({method for each in columns for method in each.calls})
        ),
    )
    table(
        ["A round trip elsewhere", "Samples", "ms", "Most, ms"],
        *([name, len(each), spread(each, 0), f"{max(each):,.0f}"] for name, each in waits.items()),
    )
    print(f"Seconds between progress edits: {spread(most[many].gaps)}")
    print(f"Load average: {load:.1f} before, {os.getloadavg()[0]:.1f} after\n")
    times, calls = ratio(cpu[many], cpu[few]), max(each.other_calls for each in columns)
    target("CPU at ten times the rows, without children", f"{times:.1f}", times <= 12)
    target("Most Slack calls, besides progress edits", calls, calls < 20)


async def _cost(team, bot, size, quiet):
    sheet, before = Sheet(team, size), len(team.slack.calls)
    cpu, cpu_of_children, began = bot.cpu, bot.cpu_of_children, time.monotonic()
    await sheet.approve(await sheet.propose())
    seconds = time.monotonic() - began
    await team.settle(quiet)
    calls = team.slack.calls[before:]
    edits = [call.time for call in calls if _is_progress(call)]
    return Cost(
        bot.cpu - cpu,
        bot.cpu_of_children - cpu_of_children,
        seconds,
        Counter(_PROGRESS if _is_progress(call) else call.method for call in calls),
        [later - earlier for earlier, later in pairwise(edits)],
    )


def _is_progress(call):
    return call.method == "chat.update" and "Stop" in buttons(call.args)


def _is_summary(post):
    return "All done." in text_of(post)


async def _waits_elsewhere(team, size, seconds_alone):
    """Apart from the costs, since these round trips take CPU and calls too."""
    for _ in PEOPLE:
        await team.round_trip()
    sheet = Sheet(team, size)
    _, alone = await _round_trips_during(team, asyncio.sleep(seconds_alone))
    card, surveying = await _round_trips_during(team, sheet.propose())
    _, running = await _round_trips_during(team, sheet.approve(card))
    return {"Alone": alone, "Up to the card": surveying, "From the click on": running}


async def _round_trips_during(team, work):
    """They follow each other without a gap, so that no stall falls between two."""
    task, waits = asyncio.create_task(work), []
    while not task.done():
        began = time.monotonic()
        await team.round_trip()
        waits.append((time.monotonic() - began) * 1000)
    return await task, waits


class Sheet:
    """Refunds of $10,000 in all, for a shop of its own. So half of the rows pass the total."""

    def __init__(self, team, size):
        self._slack, self._size, shop = team.slack, size, next(_shops)
        with Workbook(file := io.BytesIO()) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["order", "amount", "shop"])
            for number in range(1, size + 1):
                sheet.write_row(number, 0, [f"A{number}", 10_000 / size, shop])
        self._file = file.getvalue()

    async def propose(self):
        words = f"<@{self._slack.bot_user_id}> Refund these."
        self._root = await self._slack.upload(
            _REQUESTER, _CHANNEL, "refunds.xlsx", self._file, text=words
        )
        card = await self._post(lambda post: "Approve" in buttons(post) or _is_summary(post))
        assert f"{self._size // 2:,} rows need" in text_of(card), text_of(card)
        return card

    async def approve(self, card):
        assert await self._slack.click(_ACCOUNTANT, card, "Approve")
        summary = text_of(await self._post(_is_summary))
        assert f"{self._size:,} done" in summary, summary

    async def _post(self, is_it):
        def find():
            return next(filter(is_it, self._slack.thread(_CHANNEL, self._root)), None)

        return await self._slack.until(find, 900)
