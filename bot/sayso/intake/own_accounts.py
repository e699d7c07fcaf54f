"""Clicks that only a run's starter can make, since they are about that person's own accounts."""

from sayso.agent.definition.prompt import name
from sayso.agent.run.job_endings import end_job
from sayso.agent.run.releases import released
from sayso.agent.run.settle import settle
from sayso.agent.run.waits import close_wait
from sayso.domain.transitions import CallState, WaitState
from sayso.intake.incoming import Incoming
from sayso.store.tables import Call, Run, Wait


def take_visit(incoming: Incoming, wait: Wait, *, has_been: bool) -> None:
    thread, sender = incoming.thread, incoming.sender
    if not _is_the_owner(incoming, wait):
        return
    close_wait(thread, wait, WaitState.ANSWERED if has_been else WaitState.DENIED, by=sender.id)
    if not has_been:
        why = f"{name(sender.shown)} would not open the page that the server asked for."
        settle(thread, thread.get(Call, wait.call_id), CallState.DENIED, why)


def take_release(incoming: Incoming, wait: Wait, *, shares: bool) -> None:
    thread = incoming.thread
    if _is_the_owner(incoming, wait):
        outcome = released(thread, wait, None if shares else "its owner chose to keep it private")
        how = WaitState.ANSWERED if shares else WaitState.DENIED
        end_job(thread, thread.get(Call, wait.call_id), wait, how, outcome, by=incoming.sender.id)


def _is_the_owner(incoming: Incoming, wait: Wait) -> bool:
    starter = incoming.thread.get(Run, wait.run_id).starter
    if incoming.sender.id != starter:
        incoming.refuse("Only {people} can decide this.", starter)
    return incoming.sender.id == starter
