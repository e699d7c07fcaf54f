"""The long runs: `python -m tests.chaos storm commits mutants takeover`."""

import argparse
import asyncio
import shutil
import statistics
import sys
import tempfile
import time
from dataclasses import fields, replace
from itertools import count
from pathlib import Path

from sayso.settings.schema import Limits
from tests.chaos import sabotage
from tests.chaos.commits import SIDES, crash_in_turn
from tests.chaos.storm import Plan, storm
from tests.chaos.takeover import takeover_time
from tests.support.postgres import Postgres

# Each mutation, and the violations that count as catching it.
MUTANTS = {
    sabotage.no_started_mark: {"action repeated"},
    sabotage.no_fencing_check: {"action repeated", "invalid model request", "message left twice"},
    sabotage.no_post_check: {"message left twice"},
}
_SAMPLES = 5


async def run_storm(new_folder, plan):
    print(plan, report := await storm(new_folder(), plan), sep="\n")
    return not report.violations


async def run_commits(new_folder, _):
    reports = await asyncio.gather(*(crash_in_turn(new_folder(), side, count(1)) for side in SIDES))
    print(*reports, sep="\n\n")
    return not any(report.violations for report in reports)


async def run_mutants(new_folder, plan):
    plan = replace(plan, threads=150, kills=15, freezes=25, outages=0, drops=0, patience=60)
    caught = []
    for mutation, signs in MUTANTS.items():
        report = await storm(new_folder(), plan, mutation)
        caught.append(bool(report.broken & signs))
        kinds = [kind for kind, _ in report.violations]
        found = {kind: kinds.count(kind) for kind in sorted(report.broken)}
        print(mutation.__name__, "was caught:" if caught[-1] else "WAS MISSED:", found)
    return all(caught)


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    for field in fields(Plan):
        parser.add_argument(f"--{field.name}", type=field.type, default=field.default)
    options = vars(parser.parse_args())
    parts, plan = options.pop("parts"), Plan(**options)
    home, passed = Path(tempfile.mkdtemp(prefix="sayso-chaos-")), True
    for part in parts:
        began = time.monotonic()
        ok = asyncio.run(PARTS[part](lambda: Path(tempfile.mkdtemp(dir=home)), plan))
        print(f"{part} {'passed' if ok else 'FAILED'} in {time.monotonic() - began:.0f} s\n")
        passed &= ok
    if not passed:
        sys.exit(f"The logs are in {home}")
    shutil.rmtree(home)


if __name__ == "__main__":
    main()
