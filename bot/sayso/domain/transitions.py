"""Every state that a run, a call or a wait can be in, and the legal moves between them.

Three invariants carry the promises:

- A call reaches RUNNING only from PENDING, and that move is committed before the tool runs.
- A settled call and a finished run never change again.
- A wait leaves OPEN once, so the first decision wins.

The values are stored, so they never change. Nothing here does I/O.
"""

from collections.abc import Mapping, Set
from enum import StrEnum, auto
from typing import TypeVar


class Transition(StrEnum):
    """How a pass of the loop ended."""

    CONTINUE = "CONTINUE"
    PATCH = "PATCH"
    REPLAN = "REPLAN"
    ASK = "ASK"
    CONFIRM = "CONFIRM"
    WAIT = "WAIT"
    ACCEPT = "ACCEPT"
    ESCALATE = "ESCALATE"
    STOP = "STOP"


class StopReason(StrEnum):
    DONE = auto()
    ESCALATED = auto()
    TURN_CAP = auto()
    NO_PROGRESS = auto()
    BUDGET = auto()
    LOW_CONFIDENCE = auto()
    POLICY = auto()
    REFUSED = auto()
    STOPPED = auto()
    EXPIRED = auto()
    FAILED = auto()


class RunStatus(StrEnum):
    WORKING = auto()
    WAITING = auto()
    FINISHED = auto()


class Phase(StrEnum):
    """What a run that is working is at."""

    PLANNING = auto()
    CHECKING = auto()  # Its latest calls have yet to pass the evaluators, and none may start.
    ACTING = auto()


class CallState(StrEnum):
    PENDING = auto()
    HELD = auto()  # A message overtook it. Its card stands until the model's next action.
    RUNNING = auto()
    UNDER_WAY = auto()  # Its tool has started a job, and returned. It can outlive its run.

    SUCCEEDED = auto()
    FAILED = auto()  # It ran and changed nothing, or else its server reported an error.
    UNKNOWN = auto()  # It started, and nobody saw how it ended.
    PARTIAL = auto()  # Some of its steps or rows were done, and the rest were not.

    REFUSED = auto()  # By policy, or for its arguments.
    SKIPPED = auto()
    DENIED = auto()
    WITHDRAWN = auto()
    EXPIRED = auto()
    UNDELIVERED = auto()


class WaitKind(StrEnum):
    QUESTION = auto()
    APPROVAL = auto()
    CONTINUE = auto()
    SIGN_IN = auto()
    VISIT = auto()  # To a page that a server has named.
    RELEASE = auto()  # Whether a result from a personal account may be shared.
    JOB = auto()
    TIMER = auto()
    TURN = auto()  # A job has ended, and what is to follow waits for someone else's run.
    CONSUMPTION = auto()  # A client may go ahead, and has yet to say that it does.
    CHECKPOINT = auto()  # Whether to go on with the rows of `for_each`.


class WaitState(StrEnum):
    OPEN = auto()
    ANSWERED = auto()
    APPROVED = auto()
    DENIED = auto()
    WITHDRAWN = auto()
    EXPIRED = auto()
    UNDELIVERED = auto()


class UndoState(StrEnum):
    PROMISED = auto()  # The call has started, and is to be undone if it has an effect.
    POSSIBLE = auto()
    BEGUN = auto()
    OVERDUE = auto()  # Its time has come, it has failed, and people have been told.
    DONE = auto()
    COVERED = auto()  # An overlapping call ends later, and is undone in its place.
    NEEDLESS = auto()


LIVE_UNDO = frozenset({UndoState.PROMISED, UndoState.POSSIBLE, UndoState.BEGUN, UndoState.OVERDUE})
ENDS_BY_ITSELF = frozenset({WaitKind.JOB, WaitKind.TIMER, WaitKind.TURN, WaitKind.RELEASE})
UNSETTLED = frozenset({CallState.PENDING, CallState.HELD, CallState.RUNNING, CallState.UNDER_WAY})
RAN = frozenset({CallState.SUCCEEDED, CallState.FAILED, CallState.UNKNOWN, CallState.PARTIAL})
NOT_RUN = frozenset(CallState) - UNSETTLED - RAN

MOVES: Mapping[type[StrEnum], Mapping[StrEnum, Set[StrEnum]]] = {
    RunStatus: {
        RunStatus.WORKING: {RunStatus.WAITING, RunStatus.FINISHED},
        RunStatus.WAITING: {RunStatus.WORKING, RunStatus.FINISHED},
    },
    Phase: {
        Phase.PLANNING: {Phase.PLANNING, Phase.CHECKING},  # Again, after a reply without calls.
        Phase.CHECKING: {Phase.ACTING},
        Phase.ACTING: {Phase.PLANNING},
    },
    CallState: {
        # The loop's own tools succeed within one transaction, so they are never RUNNING.
        CallState.PENDING: {CallState.HELD, CallState.RUNNING} | RAN | NOT_RUN,
        # A `for_each` can be held between two rows, and then ends by what its rows did.
        CallState.HELD: {CallState.PENDING} | RAN | NOT_RUN,
        # Back to PENDING: an interrupted read or idempotent call, to be authorised afresh.
        CallState.RUNNING: {CallState.PENDING, CallState.UNDER_WAY, CallState.REFUSED} | RAN,
        CallState.UNDER_WAY: RAN,
    },
    WaitState: {
        WaitState.OPEN: set(WaitState) - {WaitState.OPEN},
        WaitState.APPROVED: {WaitState.WITHDRAWN},
    },
}

State = TypeVar("State", RunStatus, Phase, CallState, WaitState)


class IllegalMove(Exception):
    pass


def move(current: State, target: State) -> State:
    if target not in MOVES[type(current)].get(current, ()):
        raise IllegalMove(f"{type(current).__name__} cannot go from {current} to {target}")
    return target
