"""Clicks that only a run's starter can make, since they are about that person's own accounts."""

from sayso.agent.definition.prompt import name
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


def _is_the_owner(incoming: Incoming, wait: Wait) -> bool:
    starter = incoming.thread.get(Run, wait.run_id).starter
    if incoming.sender.id != starter:
        incoming.refuse("Only {people} can decide this.", starter)
    return incoming.sender.id == starter
