"""Time and peak memory of storing a large result and summing one of its columns.

Run on Linux: python tests/benchmarks/data_scaling.py
"""

import asyncio
import resource
import subprocess
import sys
import time
from decimal import Decimal

from sayso.redaction import Redactor
from sayso_tools.builtin.data import child, digest_result

SIZES = (20_000, 200_000, 2_000_000)


async def watch(pauses: list[float]) -> None:
    while True:
        before = time.perf_counter()
        await asyncio.sleep(0.005)
        pauses.append(time.perf_counter() - before - 0.005)


async def measure(count: int) -> None:
    rows = (f'{{"id":{n},"region":"r{n % 7}","amount":{n % 997}.25}}' for n in range(count))
    text = f"[{','.join(rows)}]"
    pauses: list[float] = []
    watcher = asyncio.create_task(watch(pauses))
    start = time.perf_counter()
    dataset = await digest_result(text, Redactor(["made-up-secret"]).text)
    stored = time.perf_counter()
    answer = await child.run("sql:answer", "SELECT sum(amount) FROM t", [("t", dataset)], ["t"])
    end = time.perf_counter()
    watcher.cancel()
    total = sum(n % 997 for n in range(count)) + Decimal("0.25") * count
    assert answer.splitlines()[1] == str(total), answer
    bot, worker = (
        resource.getrusage(who).ru_maxrss / 1000
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    print(
        f"| {count:,} | {len(text) / 1e6:.1f} MB | {stored - start:.1f} s | {end - stored:.1f} s "
        f"| {worker:,.0f} MB | {bot:.0f} MB | {max(pauses) * 1000:.0f} ms |"
    )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        asyncio.run(measure(int(sys.argv[1])))
    else:
        print("| Rows | JSON | Store | Query | Child's peak | Bot's peak | Longest loop pause |")
        print("|---|---|---|---|---|---|---|", flush=True)
        for size in SIZES:  # A process each, since a peak is never reset.
            subprocess.run([sys.executable, __file__, str(size)], check=True)
