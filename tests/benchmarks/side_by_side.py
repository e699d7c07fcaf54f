"""CPU and memory of the approval round trip, for Sayso and its peers in turn."""

import statistics
import sys
from collections import Counter
from contextlib import AsyncExitStack
from tempfile import TemporaryDirectory

from tests.benchmarks.children import CONTESTANTS, PEERS_PYTHON, child, model_server, new_database
from tests.benchmarks.figures import ratio, spread, table, target
from tests.benchmarks.office import office
from tests.benchmarks.parts import part

LOOP, WHOLE = "Sayso, loop and store", "Sayso, whole process"
FRAMEWORKS = {
    "LangGraph": ("with_langgraph.py", "streamed"),
    "Pydantic AI": ("with_pydantic_ai.py", "streamed"),
}
RECORDED = {"Pydantic AI with StepPersistence": ("with_pydantic_ai.py", "recorded")}
UNSTREAMED = {f"{name}, not streaming": (file, "whole") for name, (file, _) in FRAMEWORKS.items()}
PEERS = {"Floor": ("floor.py",), **FRAMEWORKS, **RECORDED, **UNSTREAMED}


@part(trips=1)
async def side_by_side(rounds, trips=10):
    rounds *= 3  # Many short turns, since a shared machine's pace changes by the second.
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        model, team = await enter(model_server()), await enter(office())
        contestants = {
            name: await enter(child(PEERS_PYTHON, CONTESTANTS / file, model.url, model.key, *mode))
            for name, (file, *mode) in PEERS.items()
        }
        url = new_database(f"sqlite:///{stack.enter_context(TemporaryDirectory())}/loop.db")
        variables = model.variables | {"SAYSO_DATABASE_URL": url}
        loop = child(sys.executable, CONTESTANTS / "sayso_loop.py", variables=variables)
        contestants[LOOP] = await enter(loop)
        for contestant in contestants.values():
            await contestant.line()
        contestants[WHOLE] = await team.start_sayso(model)

        async def play(name):
            if name == WHOLE:
                for _ in range(trips):
                    await team.round_trip()
                await team.settle()
            else:
                await contestants[name].order(trips)

        for name in [*contestants] * 2:  # To warm their caches.
            await play(name)
        await model.report()
        cpu, asked = {name: [] for name in contestants}, {name: Counter() for name in contestants}
        # Each is read again only at its next turn, so what it does in the background counts.
        before = {name: contestant.cpu for name, contestant in contestants.items()}
        for _ in range(rounds):
            for name in contestants:
                await play(name)
                asked[name].update({k: n for k, n in (await model.report()).items() if n})
            for name, contestant in contestants.items():
                now = contestant.cpu
                cpu[name].append((now - before[name]) * 1000 / trips)
                before[name] = now
        memory = {name: contestant.memory for name, contestant in contestants.items()}
    _report(rounds * trips, cpu, memory, asked)


def _report(trips, cpu, memory, asked):
    best = min(FRAMEWORKS, key=lambda name: statistics.median(cpu[name]))
    table(
        ["", "CPU per round trip, ms", f"Against {best}", "Idle memory, MB", "Model requests"],
        *(
            [
                name,
                spread(cpu[name]),
                f"{ratio(cpu[name], cpu[best]):.2f}",
                f"{memory[name]:.0f}",
                f"{asked[name]['requests'] / trips:g}",
            ]
            for name in cpu
        ),
    )
    loop, whole, ours = ratio(cpu[LOOP], cpu[best]), ratio(cpu[WHOLE], cpu[best]), asked[WHOLE]
    target("Loop and store against the best framework", f"{loop:.2f}", loop <= 0.5)
    target("Whole process against the best framework", f"{whole:.2f}", whole < 1)
    target("Model requests", f"{ours['requests'] / trips:g}", ours["requests"] == 3 * trips)
    extending = f"{ours['extending']} of {ours['following']}"
    target("Requests that extend the last", extending, ours["extending"] == ours["following"] > 0)
    smaller = memory[WHOLE] / memory["LangGraph"]
    target("Idle memory against LangGraph's", f"{smaller:.2f}", smaller <= 1)
