"""The parts of the benchmark. Each is a function in this folder that is marked `@part`."""

import asyncio
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path


@dataclass(frozen=True)
class Part:
    measure: Callable
    """It takes the number of rounds. Its other parameters default to the full sizes and waits."""
    tiny: dict
    """The least of each that still takes it through all its code."""

    def run(self, rounds):
        asyncio.run(self.measure(rounds))

    def run_tiny(self):
        asyncio.run(self.measure(1, **self.tiny))


def part(**tiny):
    return lambda measure: Part(measure, tiny)


def find_parts():
    names = (each.name for each in pkgutil.iter_modules([Path(__file__).parent]))
    modules = (
        import_module(f"{__package__}.{n}") for n in names if not n.startswith(("_", "test_"))
    )
    values = (value for module in modules for value in vars(module).values())
    return {each.measure.__name__: each for each in values if isinstance(each, Part)}
