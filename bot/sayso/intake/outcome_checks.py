"""A person's word on a call whose outcome is unknown."""

from sayso.agent.definition.definition import Definition
from sayso.agent.run.settle import record_finding
from sayso.authority.signing import Approvers, Panel
from sayso.authority.terms import STARTER
from sayso.domain.inputs import OutcomeCheck
from sayso.domain.transitions import CallState
from sayso.intake.incoming import UNCHECKED, Incoming
from sayso.store.tables import Call, Run
from sayso.store.thread import ThreadState


def who_may_check(thread: ThreadState, definition: Definition, call: Call) -> Approvers:
    """Its approvers, or those whom it would have had, and the admins of the config."""
    if card := thread.card_of(call) or thread.card_for_rows(call):
        members, barred = card.awaiting, card.barred
    else:
        approvers = definition.terms(thread.channel, call.tool, thread.changes).approvers
        starter = thread.get(Run, call.run_id).starter
        members = [starter if each == STARTER else each for each in approvers.members]
        members = [each for each in members if ":" not in each]  # No function is called for this.
        barred = call.requesters if approvers.barred else []
    panel = Panel((*filter(None, members), *definition.settings.admins))
    return Approvers(((panel,),), frozenset(barred))


def who_may_go_on(thread: ThreadState, definition: Definition, bulk: Call) -> Approvers | None:
    """After an unknown outcome a call needs approval, and so do the rows after one."""
    doubts = [row for row in thread.steps(bulk) if row.state is CallState.UNKNOWN]
    is_open = doubts and doubts[0].happened is not False
    return who_may_check(thread, definition, doubts[0]) if is_open else None


def take_check(incoming: Incoming, click: OutcomeCheck) -> None:
    thread, sender = incoming.thread, incoming.sender
    call = thread.get(Call, click.call_id)
    able = who_may_check(thread, incoming.definition, call)
    if call.state is not CallState.UNKNOWN or call.happened is not None:
        found = "it happened" if call.happened else "it didn't happen"
        incoming.refuse(f"It is already on record that {found}, so your click did nothing.")
    elif incoming.admit(as_user=False) and is_able(incoming, able, "record what happened"):
        record_finding(thread, call, sender.shown, happened=click.happened)


def is_able(incoming: Incoming, able: Approvers, to_do: str) -> bool:
    """If not, they are told who is."""
    sender = incoming.sender
    if able.admit(sender.signature) or sender.shown.is_admin:
        return True
    who = "{people} or an admin" if able.members else "an admin"
    why = UNCHECKED if sender.rosters is None else f"Only {who} can {to_do}."
    incoming.refuse(why, *able.members)
    return False
