"""What a process knows of the times when nobody may have been listening to Slack."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from sayso.store.tables import Run


@dataclass(frozen=True)
class Gap:
    ended_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    caught_up: set[str] = field(default_factory=set)
    """The runs whose threads have been read again since."""


class Gaps:
    def __init__(self) -> None:
        self.latest = Gap()  # The time before this process started.

    def note(self) -> None:
        self.latest = Gap()

    def may_have_hit(self, run: Run) -> bool:
        return run.asked_at < self.latest.ended_at and run.id not in self.latest.caught_up
