"""The long runs: `python -m tests.chaos storm commits mutants takeover`."""

import argparse
import asyncio
import logging
import multiprocessing
import shutil
import statistics
import sys
import tempfile
import time
import traceback
from dataclasses import fields, replace
from itertools import count
from pathlib import Path

from sayso.settings.schema import Limits
from tests.chaos.checks import Report
from tests.chaos.commits import SIDES, crash_in_turn
from tests.chaos.mutants import MUTANTS
from tests.chaos.plan import Plan
from tests.chaos.storm import storm
from tests.chaos.takeover import takeover_time
from tests.support.postgres import Postgres

_SAMPLES = 5
_TRIES = 3  # Some mutants show only if a race goes one way.
# Or each of a thousand replicas would import these for itself.
_PRELOADED = [
    "cel",
    "psycopg",
    "sayso.facade.approvals",
    "sayso_handlers.http.sign_in",
    "tests.chaos.fleet",
    "tests.support.launch",
]


async def _weather(*arguments):
    """One storm that breaks down does not end the run."""
    try:
        return await storm(*arguments)
    except Exception as error:
        traceback.print_exc()
        return Report(violations=[("the storm itself broke", repr(error))])


async def run_storm(new_folder, options):
    changes = {each.name: vars(options)[each.name] for each in fields(Plan) if each.name in options}
    sums = Report()
    for seed in options.seeds:
        print(plan := Plan.for_seed(seed, **changes))
        began, folder = time.monotonic(), new_folder()
        report = await _weather(folder, plan)
        print(report, f"Seed {seed} took {time.monotonic() - began:.0f} s, in {folder}\n", sep="\n")
        sums += report
    if len(options.seeds) > 1:
        print("All seeds:", sums, sep="\n")
    return not sums.violations


async def run_commits(new_folder, _):
    reports = await asyncio.gather(*(crash_in_turn(new_folder(), side, count(1)) for side in SIDES))
    print(*reports, sep="\n\n")
    return not any(report.violations for report in reports)


async def run_mutants(new_folder, options):
    return all([await _is_caught(name, new_folder) for name in options.mutants])


async def _is_caught(name, new_folder):
    mutant = MUTANTS[name]
    mutant.compiled()  # It fails here, and not in every replica, if its anchor has gone.
    for seed in range(1, _TRIES + 1):
        began = time.monotonic()
        broken = (await _weather(new_folder(), replace(mutant.plan, seed=seed), mutant)).broken
        is_caught = any(broken[sign] for sign in mutant.signs.split(","))
        verdict = "was caught" if is_caught else "WAS MISSED"
        print(f"{name} {verdict} by seed {seed} in {time.monotonic() - began:.0f} s:", dict(broken))
        if is_caught:
            return True
    return False


async def run_takeover(new_folder, _):
    in_time = []
    with Postgres() as server:
        for lease in (Limits().lease, 3):
            delays = [lease / 3 * number / _SAMPLES for number in range(_SAMPLES)]
            times = [
                await takeover_time(new_folder(), server.new_database(), lease, delay)
                for delay in delays
            ]
            spread = f"{min(times):.1f} to {max(times):.1f} s"
            print(f"lease {lease:g} s: {spread}, median {statistics.median(times):.1f} s")
            in_time.append(max(times) <= lease)
    return all(in_time)


PARTS = {"storm": run_storm, "commits": run_commits}
PARTS |= {"mutants": run_mutants, "takeover": run_takeover}


def _is_not_about_a_dead_replica(record):
    return not (record.exc_info and isinstance(record.exc_info[1], ConnectionResetError))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--mutants", nargs="+", choices=MUTANTS, default=[*MUTANTS])
    for field in fields(Plan)[1:]:
        parser.add_argument(f"--{field.name}", type=field.type, default=argparse.SUPPRESS)
    options = parser.parse_args()
    logging.getLogger("aiohttp.server").addFilter(_is_not_about_a_dead_replica)
    multiprocessing.set_forkserver_preload(_PRELOADED)
    home, passed = Path(tempfile.mkdtemp(prefix="sayso-chaos-")), True
    for part in options.parts:
        began = time.monotonic()
        ok = asyncio.run(PARTS[part](lambda: Path(tempfile.mkdtemp(dir=home)), options))
        print(f"{part} {'passed' if ok else 'FAILED'} in {time.monotonic() - began:.0f} s\n")
        passed &= ok
    if not passed:
        sys.exit(f"The logs are in {home}")
    shutil.rmtree(home)


if __name__ == "__main__":
    main()
