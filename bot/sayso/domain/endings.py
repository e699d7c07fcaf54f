"""How a run ended, in a few words for someone who has not read its thread."""

from sayso.domain.transitions import StopReason

ENDINGS = {
    StopReason.DONE: "Done",
    StopReason.ESCALATED: "Handed over",
    StopReason.TURN_CAP: "Unfinished, after too many steps",
    StopReason.NO_PROGRESS: "Unfinished, since I was getting nowhere",
    StopReason.BUDGET: "Unfinished, since the budget ran out",
    StopReason.LOW_CONFIDENCE: "Unfinished, since I was not sure enough",
    StopReason.POLICY: "Unfinished, since it broke a safety rule",
    StopReason.REFUSED: "Declined",
    StopReason.STOPPED: "Stopped",
    StopReason.EXPIRED: "Expired",
    StopReason.FAILED: "Failed",
}
