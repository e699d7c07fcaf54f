"""The size and the setting of one storm."""

from dataclasses import dataclass

_SETTINGS = [("socket", "none"), ("http", "pgbouncer"), ("socket", "pgbouncer"), ("http", "none")]


@dataclass(frozen=True)
class Plan:
    """The seed settles the threads and the order of the faults. Timing settles what they hit."""

    seed: int = 1
    transport: str = "socket"
    pooler: str = "none"
    threads: int = 2_000
    kinds: str = ""  # Their names, with commas between. By default all.
    kills: int = 85
    freezes: int = 100
    restarts: int = 8  # Of the database, and in turn of any pooler.
    outages: int = 4
    longest_outage: float = 20
    drops: int = 25
    ambushes: float = 0.12  # The odds of a kill at each rare moment, such as during an undo.
    flakiness: float = 1  # Scales the odds that one call of Slack or the model fails.
    delays: float = 0.01  # The odds that a post or an edit fails, and yet lands some seconds later.
    at_once: int = 60
    lease: float = 3
    patience: float = 240

    @classmethod
    def for_seed(cls, seed, **changes):
        """Any four seeds in a row cover both transports, each with and without the pooler."""
        transport, pooler = _SETTINGS[(seed - 1) % len(_SETTINGS)]
        return cls(seed, **{"transport": transport, "pooler": pooler} | changes)
