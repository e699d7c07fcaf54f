"""Turning down an edit or an answer that would leave nobody to approve.

Without self-approval, whoever takes part in asking can no longer sign.
"""

from dataclasses import replace

from sayso.agent.approval.requests import may_escalate
from sayso.agent.definition.definition import Definition
from sayso.authority.modes import Gate
from sayso.authority.signing import Approvers
from sayso.intake.incoming import Incoming
from sayso.store.tables import Call, Wait
from sayso.store.thread import ThreadState


def cannot_be_spared(incoming: Incoming, approvers: Approvers) -> bool:
    """`approvers` are as they would be once the sender had taken part."""
    thread, sender = incoming.thread, incoming.sender
    if may_escalate(incoming.settings.channel(thread.channel, thread.changes), approvers):
        return False
    return sender.id in approvers.held_up_by(approvers.everyone(sender.rosters or {}))


def approvers_after_answer(
    thread: ThreadState, definition: Definition, question: Wait, user: str
) -> dict[str, Approvers]:
    """By each tool that an answer may lead to, if it would newly bar this person from signing."""
    barred = {*thread.run.requesters, *thread.earlier_requesters()}
    if user in barred:
        return {}
    call = thread.get(Call, question.call_id)
    tools = [call.tool] if call.is_action else definition.tools
    terms = {tool: definition.terms(thread.channel, tool, thread.changes) for tool in tools}
    return {
        tool: replace(each.approvers, barred=each.approvers.barred | barred | {user})
        for tool, each in terms.items()
        if each.gate is Gate.ASK and each.approvers.barred
    }
