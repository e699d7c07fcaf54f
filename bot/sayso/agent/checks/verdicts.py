"""A plan is the calls of one reply. Evaluators read it, and give verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

from sayso.domain.transitions import StopReason
from sayso.settings import ChannelSettings
from sayso.store.tables import Call
from sayso.store.thread import ThreadState


class Ruling(StrEnum):
    PATCH = auto()  # These calls do not run. The rest of the plan stands.
    REPLAN = auto()  # No action runs, and the written plan is discarded.
    ASK = auto()  # No action runs, and the reason is put to people as a question.
    CONFIRM = auto()  # These calls need a card, whatever their mode.
    STOP = auto()


@dataclass(frozen=True)
class Verdict:
    ruling: Ruling
    reason: str
    calls: Sequence[Call]
    ends_as: StopReason = StopReason.ESCALATED
    """How the run ends on a STOP, or when too many plans in a row are sent back."""
    in_brief: str = ""
    """For people, if `reason` is fit only for the model."""

    @property
    def for_people(self) -> str:
        return self.in_brief or self.reason


@dataclass(frozen=True)
class Plan:
    thread: ThreadState
    channel_settings: ChannelSettings
    calls: Sequence[Call]
    """Those that no earlier evaluator has turned down."""
    earlier: Sequence[Call]
    """The run's latest calls before these, oldest first."""

    @property
    def actions(self) -> list[Call]:
        return [call for call in self.calls if call.is_action]

    @property
    def since_input(self) -> list[Call]:
        """The earlier actions since a person last spoke."""
        turn = self.thread.run.heard_turn
        return [call for call in self.earlier if call.is_action and call.turn > turn]
