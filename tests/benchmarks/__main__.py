"""The benchmarks of docs/internals/performance.md: `python -m tests.benchmarks [PART ...]`."""

import argparse
import sys
import time
import traceback

from tests.benchmarks.parts import find_parts


def main(parts, arguments):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}")
    parser.add_argument("--rounds", type=int, default=5, help="Samples of each contestant.")
    parser.add_argument("--tiny", action="store_true", help="Only to see that the parts work.")
    options = parser.parse_args(arguments)
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part named {', '.join(sorted(unknown))}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    failed = []
    for name in options.parts or parts:
        print(f"\n## {name}\n", flush=True)
        began = time.monotonic()
        try:
            parts[name].run_tiny() if options.tiny else parts[name].run(options.rounds)
        except Exception:
            traceback.print_exc()
            failed.append(name)
        ending = "FAILED after" if name in failed else "took"
        print(f"\n{name} {ending} {time.monotonic() - began:,.0f} s", flush=True)
    if failed:
        sys.exit(f"\nThese parts failed: {', '.join(failed)}")


if __name__ == "__main__":
    main(find_parts(), sys.argv[1:])
