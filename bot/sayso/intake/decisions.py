"""Approving, denying and editing a call."""

import json
from dataclasses import replace
from datetime import timedelta

from sayso.agent.approval.call_terms import (
    FactsByQuery,
    fact_query_for,
    facts_for,
    signatures,
    terms_of,
)
from sayso.agent.approval.lookups import Facts
from sayso.agent.approval.requests import (
    drop_lapsed_signatures,
    revise,
    show_risen_total,
    show_what_waits,
    sign,
)
from sayso.agent.definition.prompt import name
from sayso.agent.run import lifecycle
from sayso.agent.run.settle import settle
from sayso.agent.run.waits import close_wait
from sayso.authority.cases import Requester
from sayso.authority.modes import Gate
from sayso.authority.terms import Terms
from sayso.domain.arguments import canonical
from sayso.domain.descriptions import plain_line
from sayso.domain.events import EventKind
from sayso.domain.inputs import Decision, Edit
from sayso.domain.transitions import CallState, WaitState
from sayso.intake.dead_ends import cannot_be_spared
from sayso.intake.incoming import Incoming
from sayso.store.admin import wake_cards_for
from sayso.store.tables import Bulk, Call, Grant, InboxState, Wait
from sayso_tools.contract import ToolError

TOOK_PART = "You took part in this request, so someone else has to decide on it."
NOT_AN_APPROVER = "Only {people} can decide on this."
NOT_AN_EDITOR = "Only the people who asked for this and its approvers can edit it."
EDIT_IS_A_DEAD_END = (
    "If you edit this, you count as asking for it, and then nobody could approve it. "
    "So the card stands. Deny it with a reason, or have whoever asked make the edit."
)
_TOTAL_HAS_RISEN = (
    "The total has gone up since that card was posted, so I have not taken your approval. "
    "Once the card shows the new total, press *Approve* again if you still agree."
)
_GRANT_LASTS = timedelta(hours=1)


def take_decision(
    incoming: Incoming, card: Wait, click: Decision | Edit, known: FactsByQuery
) -> None:
    thread, call = incoming.thread, incoming.thread.get(Call, card.call_id)
    facts = facts_for(fact_query_for(thread, incoming.settings, call, click.user), known)
    if facts is None:  # The call changed during the look-up, so that is made again.
        incoming.item.state = InboxState.UNREAD
        return
    terms = terms_of(thread, incoming.definition, call, facts)
    if terms.gate is Gate.REFUSE:  # The loop withdraws the card if that still holds.
        incoming.refuse(f"Your click did nothing. {terms.refusal}")
        if any(not each.person.is_active for each in facts.requesters or ()):
            settle(thread, call, CallState.REFUSED, terms.refusal)
        return
    drop_lapsed_signatures(thread, card, terms, facts)
    if isinstance(click, Edit):
        _edit(incoming, card, call, terms, facts, click)
    elif not _may_decide(incoming, terms):
        return
    elif click.approve:
        _approve(incoming, card, call, terms, click)
    else:
        _deny(incoming, card, call, click.reason.strip())


def _may_decide(incoming: Incoming, terms: Terms) -> bool:
    approvers, signature = terms.approvers, incoming.sender.signature
    if approvers.admit(signature):
        return True
    if approvers.include(signature):
        incoming.refuse(TOOK_PART)
    elif incoming.sender.rosters is None:
        incoming.refuse("I couldn't check whether you are an approver. Please try again.")
    else:
        incoming.refuse(NOT_AN_APPROVER, *approvers.members)
    return False


def _approve(
    incoming: Incoming, card: Wait, call: Call, terms: Terms, click: Decision | None
) -> None:
    thread, user = incoming.thread, incoming.sender.id
    if show_risen_total(thread, card, terms):
        incoming.hint(_TOTAL_HAS_RISEN)
        return
    if click and click.grant:
        if not terms.grantable or call.requesters != [user]:
            incoming.refuse(
                "You can allow later requests only if they are yours alone to approve. Press "
                "*Approve* for this one."
            )
            return
        _grant(incoming, call, for_thread=click.grant == "thread")
        thread.outbox.amend(card.id, grant=click.grant)
    if is_choosy := bool(click and click.leaves_out_exceptions and call.is_bulk):
        thread.get(Bulk, call.id).leaves_out_exceptions = True
        thread.outbox.amend(card.id, leaves_out_exceptions=True)
    is_repeat = any(each.user == user for each in signatures(thread, card))
    if is_repeat and not terms.approvers.are_satisfied_by(
        [*signatures(thread, card), incoming.sender.signature]
    ):
        did = "The exceptions are left out." if is_choosy else "You have already approved this."
        incoming.refuse(f"{did} It needs someone else as well.")
        return
    sign(thread, card, terms, incoming.sender.signature, name(incoming.sender.shown))
    lifecycle.take_input(thread)
    # The model was told that a held call is waiting, so it has to hear of the change.
    if card.state is WaitState.APPROVED and call.state is CallState.HELD:
        tool = thread.get(Call, call.parent_id or call.id).tool
        note = f"[The held {tool} call is approved. It runs if you propose it again.]"
        incoming.pass_on(InboxState.OVERHEARD, note)


def _grant(incoming: Incoming, call: Call, *, for_thread: bool) -> None:
    thread = incoming.thread
    grant = Grant(
        holder=incoming.sender.id,
        channel=thread.channel,
        tool=call.tool,
        fingerprint=thread.revision(call).fingerprint,
        thread_id=thread.id if for_thread else None,
        given_at=thread.now,
        expires_at=None if for_thread else thread.now + _GRANT_LASTS,
    )
    thread.add(grant)
    extent = "in this thread" if for_thread else "here for an hour"
    thread.log_event(
        EventKind.GRANT_GIVEN, call=call, actor=grant.holder, grant=grant.id, extent=extent
    )
    if not for_thread:
        wake_cards_for(thread, grant)


def _deny(incoming: Incoming, card: Wait, call: Call, reason: str) -> None:
    thread, who = incoming.thread, name(incoming.sender.shown)
    because = f" Their reason: {json.dumps(reason, ensure_ascii=False)}" if reason else ""
    close_wait(thread, card, WaitState.DENIED, by=incoming.sender.id, note=reason)
    lifecycle.take_input(thread)
    if call.state is CallState.HELD:  # It overtakes the reply in progress, which may repeat it.
        incoming.pass_on(InboxState.HEARD, f"[{who} denied the held {call.tool} call.{because}]")
    settle(thread, call, CallState.DENIED, f"{who} pressed Deny.{because}")
    show_what_waits(thread)


def _edit(
    incoming: Incoming, card: Wait, call: Call, terms: Terms, facts: Facts, edit: Edit
) -> None:
    thread, sender = incoming.thread, incoming.sender
    if sender.id not in call.requesters and not terms.approvers.include(sender.signature):
        incoming.refuse(NOT_AN_EDITOR)
        return
    if call.is_fixed:
        incoming.refuse("This request can't be edited. Approve it or deny it.")
        return
    if call.state is CallState.HELD:
        incoming.refuse("I am reading a new message that may change this. Edit it after that.")
        return
    try:
        after = incoming.definition.tools[call.tool].validate(edit.arguments)
    except ToolError:
        incoming.refuse("Those values no longer fit the tool, so I changed nothing.")
        return
    before = thread.revision(call).arguments
    if canonical(after) == canonical(before):
        if terms.approvers.admit(sender.signature):
            _approve(incoming, card, call, terms, None)
        else:
            incoming.hint("You changed nothing, so the card stands.")
        return
    editor = Requester(sender.shown, frozenset(sender.groups))
    joined = replace(facts, requesters=[*(facts.requesters or ()), editor])
    then = terms_of(thread, incoming.definition, call, joined, after)
    is_newly_barred = then.gate is Gate.ASK and sender.id not in terms.approvers.barred
    if is_newly_barred and cannot_be_spared(incoming, then.approvers):
        incoming.refuse(EDIT_IS_A_DEAD_END)
        return
    revise(thread, call, "Edited.", arguments=after, editor=sender.id, editor_groups=sender.groups)
    call.line, call.is_described = plain_line(incoming.definition.tools[call.tool], after), False
    call.requesters = [*dict.fromkeys([*call.requesters, sender.id])]
    lifecycle.take_input(thread, requester=sender.id)
    thread.log_event(
        EventKind.EDITED,
        call=call,
        actor=sender.id,
        revision=call.revision,
        before=before,
        after=after,
    )
