"""What the event log records. The values are stored and sealed, so they never change."""

from enum import StrEnum, auto
from typing import Any, Protocol


class EventKind(StrEnum):
    # A run and its turns
    RUN_STARTED = auto()
    HEARD = auto()
    TURN = auto()
    TRANSITION = auto()
    KEYWORD = auto()
    WEB_SEARCH = auto()
    COMPACTED = auto()
    MODEL_FAILED = auto()
    FELL_BACK = auto()
    VERDICT = auto()
    REVIEWED = auto()
    RUN_FINISHED = auto()

    # Calls
    CALL_STARTED = auto()
    CALL_SETTLED = auto()
    RESULT_READ = auto()
    TOOL_RAISED = auto()
    JOB_STARTED = auto()
    CALLED_BACK = auto()
    LATE_RESULT = auto()
    OUTCOME_CHECKED = auto()
    UNDO_CHANGED = auto()

    # Cards and other waits
    CARD_RAISED = auto()
    SIGNED = auto()
    SIGNATURE_LAPSED = auto()
    EDITED = auto()
    ESCALATED = auto()
    WAIT_CLOSED = auto()
    GRANT_GIVEN = auto()
    GRANT_REVOKED = auto()

    # What was turned down or not delivered
    REFUSED = auto()
    TRIGGER_SKIPPED = auto()
    UNDELIVERED = auto()
    SET_ASIDE = auto()

    # Accounts
    CONNECTED = auto()
    DISCONNECTED = auto()
    PRIVATE_SENT = auto()

    # Schedules, facts and budgets
    SCHEDULE_CREATED = auto()
    SCHEDULE_FIRED = auto()
    SCHEDULE_SKIPPED = auto()
    SCHEDULE_PAUSED = auto()
    SCHEDULE_RESUMED = auto()
    SCHEDULE_DELETED = auto()
    FACT_ENDORSED = auto()
    FACT_FORGOTTEN = auto()
    BUDGET_WARNING = auto()
    BUDGET_EXTENDED = auto()

    # Administration
    SETTING_CHANGED = auto()
    PAUSED = auto()
    RESUMED = auto()
    RELOADED = auto()
    RELOAD_REFUSED = auto()
    DEBUG = auto()
    PURGED = auto()


class LoggedEvent(Protocol):
    """An event as telemetry reads it, which lies below the store."""

    kind: str
    channel: str | None
    thread_id: str | None
    run_id: str | None
    call_id: str | None
    tool: str | None
    actor: str | None
    data: dict[str, Any]
