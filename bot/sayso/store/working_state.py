"""A run's working state, as people and the model are shown it."""

from sayso.domain.notices import WorkingState
from sayso.domain.transitions import RunStatus
from sayso.store.tables import Run


def working_state(run: Run) -> WorkingState:
    return WorkingState(
        phase=run.phase if run.status is RunStatus.WORKING else run.status,
        plan=run.plan,
        steps_done=run.steps_done,
        accepted=run.accepted,
        gaps=run.gaps,
        critique=run.critique,
        turns=run.turns,
        tokens=run.tokens,
        cost_usd=run.cost / 1e6,
    )
