"""The benchmarks of docs/internals/performance.md: `python -m tests.benchmarks [PART ...]`."""

import argparse
import asyncio

from tests.benchmarks.costs import imports, profile, prompt, slack_calls
from tests.benchmarks.decisions import decisions
from tests.benchmarks.injections import injections
from tests.benchmarks.jobs import jobs
from tests.benchmarks.latency import acks, reactions
from tests.benchmarks.long_polls import long_polls
from tests.benchmarks.long_threads import first_mention
from tests.benchmarks.many_tools import many_tools
from tests.benchmarks.replicas import replicas
from tests.benchmarks.rows import rows
from tests.benchmarks.scale import history, postgres_plans, waiting
from tests.benchmarks.side_by_side import side_by_side
from tests.benchmarks.traffic import traffic

_SPEED = (side_by_side, profile, imports, prompt, slack_calls, reactions, acks)
_SCALE = (history, first_mention, waiting, postgres_plans, decisions, replicas, traffic)
_FEATURES = (rows, jobs, long_polls, many_tools, injections)
PARTS = {part.__name__: part for part in (*_SPEED, *_SCALE, *_FEATURES)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--rounds", type=int, default=9, help="Samples of each contestant.")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part named {', '.join(sorted(unknown))}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    for name in options.parts or PARTS:
        print(f"\n## {name}\n", flush=True)
        asyncio.run(PARTS[name](options.rounds))


if __name__ == "__main__":
    main()
