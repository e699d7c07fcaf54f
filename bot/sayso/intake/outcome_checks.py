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
    if card := thread.card_of(thread.get(Call, call.parent_id) if call.is_row else call):
        members, barred = card.awaiting, card.barred
    else:
        approvers = definition.terms(thread.channel, call.tool, thread.changes).approvers
        starter = thread.get(Run, call.run_id).starter
        members = [starter if each == STARTER else each for each in approvers.members]
        members = [each for each in members if ":" not in each]  # No function is called for this.
        barred = call.requesters if approvers.barred else []
    panel = Panel((*filter(None, members), *definition.settings.admins))
    return Approvers(((panel,),), frozenset(barred))


def take_check(incoming: Incoming, click: OutcomeCheck) -> None:
    thread, sender = incoming.thread, incoming.sender
    call = thread.get(Call, click.call_id)
    able = who_may_check(thread, incoming.definition, call)
    if call.state is not CallState.UNKNOWN or call.happened is not None:
        found = "it happened" if call.happened else "it didn't happen"
        incoming.refuse(f"It is already on record that {found}, so your click did nothing.")
    elif not incoming.admit(as_user=False):
        return
    elif able.admit(sender.signature) or sender.shown.is_admin:
        record_finding(thread, call, sender.shown, happened=click.happened)
    elif sender.rosters is None:
        incoming.refuse(UNCHECKED)
    else:
        who = "{people} or an admin" if able.members else "an admin"
        incoming.refuse(f"Only {who} can record what happened.", *able.members)
