"""Raising approval cards, and keeping them true to the terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from typing import Any, Literal

from sayso.agent.approval.call_terms import follows_error, signatures, survey_of, unknown_attempt
from sayso.agent.approval.lookups import Audience, Facts
from sayso.agent.approval.reasons import origins_of, totals_in_words, why_it_asks
from sayso.agent.definition.definition import Definition
from sayso.agent.execution.executor import Launch, Lifetime, Outcome
from sayso.agent.run.asks import askers, asks_behind, worth_quoting
from sayso.agent.run.edits import before_edit, last_editor, undone_edit
from sayso.agent.run.settle import settle
from sayso.agent.run.waits import CARD_GROUP, close_wait, open_wait
from sayso.authority.signing import Approvers, Signature
from sayso.authority.terms import Terms
from sayso.domain.descriptions import always_text, labels_of, title_of
from sayso.domain.events import EventKind
from sayso.domain.notices import ApprovalRequest, CardGroup, Nudge
from sayso.domain.transitions import UNSETTLED, CallState, WaitKind, WaitState
from sayso.settings import ChannelSettings
from sayso.store.tables import Bulk, Call, InboxState, LaneKind, Response, Revision, Wait, new_id
from sayso.store.thread import ThreadState
from sayso_tools.contract import Preview
from sayso_tools.support.words import in_words


@dataclass(frozen=True)
class Description:
    line: str
    is_the_tools: bool
    names: dict[str, str]
    """Of the people whose ids are among the arguments."""
    failure: Outcome | None
    lifetime: Lifetime | Outcome = field(default_factory=Lifetime)
    """An Outcome if there is no telling when it is to be undone. Then it must not run."""

    def apply_to(self, call: Call) -> None:
        if not (call.undoes or call.is_bulk):  # These have their words already.
            call.line, call.is_described = self.line, True
        if isinstance(self.lifetime, Lifetime):
            call.lasts, call.undo_key = self.lifetime.seconds, self.lifetime.key


@dataclass(frozen=True)
class CardDraft:
    """A card, with all that had to be found out for it."""

    launch: Launch
    terms: Terms
    description: Description
    preview: Preview | Outcome
    audience: Audience


def raise_cards(thread: ThreadState, definition: Definition, drafts: Sequence[CardDraft]) -> None:
    channel_settings = definition.settings.channel(thread.channel, thread.changes)
    if thread.inbox.has(InboxState.UNREAD, InboxState.HEARD):
        return  # The next pass takes it in, and comes back here if the calls still stand.
    raised: list[Wait] = []
    for draft in drafts:
        call, shown = thread.get(Call, draft.launch.call_id), draft.preview
        if call.state is not CallState.PENDING:
            continue
        if not thread.card_of(call):
            draft.description.apply_to(call)
        if card := thread.card_of(call):
            _readdress(thread, channel_settings, call, card, draft)
        elif follows_failure(thread, call):
            continue
        elif isinstance(shown, Outcome):
            settle(thread, call, shown.state, shown.text)
        elif shown.basis and any(card.basis == shown.basis for card in raised):
            why = "An earlier call changes the same file. Propose this again after that one."
            settle(thread, call, CallState.SKIPPED, why, reason="It waits for an earlier change.")
        elif _is_hopeless(channel_settings, call, draft):
            barred = draft.audience.held_up_by
            nudge = Nudge(
                why="nobody_can_approve", line=call.line, people=call.requesters, barred=barred
            )
            thread.outbox.send(nudge, thread.run.thread_ts)
            why = "Nobody could approve it. An admin has to name more approvers."
            if barred:
                why = (
                    f"Nobody could approve it. It needs {', '.join(barred)}, who took part in "
                    "asking. Someone else can ask in a new thread, or an admin can name more "
                    "approvers."
                )
            settle(thread, call, CallState.REFUSED, why, reason="Nobody could approve it.")
        else:
            raised.append(_raise(thread, definition, call, draft, shown))
    # Approve all would pass over the choice that a card for many rows offers.
    raised = [card for card in raised if not thread.get(Call, card.call_id).is_bulk]
    cards = [(card.id, card.revision or 1) for card in raised if card.state is WaitState.OPEN]
    if len(cards) > 1:
        thread.outbox.send(CardGroup(cards=cards), thread.run.thread_ts, CARD_GROUP + cards[0][0])


def _is_hopeless(channel_settings: ChannelSettings, call: Call, draft: CardDraft) -> bool:
    can_escalate = may_escalate(channel_settings, draft.terms.approvers) and not call.escalated
    return not (draft.audience.can_approve or can_escalate)


def may_escalate(channel_settings: ChannelSettings, approvers: Approvers) -> bool:
    """Whether more approvers are added once a card has waited long enough."""
    to_come = set(channel_settings.escalate_to) - approvers.barred
    return bool(channel_settings.escalate_after and to_come)


def is_addressed(card: Wait, terms: Terms) -> bool:
    """Whether it has gone out to the approvers that these terms name."""
    return card.addressed == _panels(terms)


def _panels(terms: Terms) -> list[Any]:
    return [[[*panel.members], panel.quorum] for panel in terms.approvers.panels]


def _readdress(
    thread: ThreadState, channel_settings: ChannelSettings, call: Call, card: Wait, draft: CardDraft
) -> None:
    """An open card's approvers have changed, by an admin's doing or by escalation."""
    if card.state is not WaitState.OPEN:
        return
    told = {member for members, _ in card.addressed for member in members}
    card.addressed, where = _panels(draft.terms), thread.run.thread_ts
    if _is_hopeless(channel_settings, call, draft):
        barred = draft.audience.held_up_by
        stuck = Nudge(why="stuck", line=call.line, people=call.requesters, barred=barred)
        thread.outbox.send(stuck, where)
    elif added := [member for member in draft.terms.approvers.members if member not in told]:
        is_late = call.escalated and set(added) <= set(channel_settings.escalate_to)
        why: Literal["escalation", "reminder"] = "escalation" if is_late else "reminder"
        thread.outbox.send(Nudge(why=why, line=call.line, people=added), where)
    for user in draft.audience.by_dm:
        _send_copy(thread, card, user)


def follows_failure(thread: ThreadState, call: Call) -> bool:
    """Whether a write that no person has had a hand in comes after one that did not succeed."""
    ongoing = UNSETTLED | {CallState.SUCCEEDED}

    def changes_things(each: Call) -> bool:
        return each.is_write or each.row_risk not in (None, "read")

    return (
        changes_things(call)
        and call.revision == 1
        and any(
            changes_things(earlier)
            and earlier.position < call.position
            and earlier.state not in ongoing
            for earlier in thread.batch()
        )
    )


def _raise(
    thread: ThreadState, definition: Definition, call: Call, draft: CardDraft, shown: Preview
) -> Wait:
    channel_settings = definition.settings.channel(thread.channel, thread.changes)
    run, revision, earlier = thread.run, thread.revision(call), unknown_attempt(thread, call)
    card = open_wait(thread, WaitKind.APPROVAL, call, timeout=draft.terms.timeout)
    card.basis, card.addressed = shown.basis, _panels(draft.terms)
    if channel_settings.remind_after:
        card.remind_at = thread.now + timedelta(seconds=channel_settings.remind_after)
        thread.wake(LaneKind.INTAKE, card.remind_at)
    if channel_settings.escalate_after and channel_settings.escalate_to and not call.escalated:
        card.escalate_at = thread.now + timedelta(seconds=channel_settings.escalate_after)
        thread.wake(LaneKind.INTAKE, card.escalate_at)
    assert card.due_at is not None
    asks = asks_behind(thread, call)
    quoted = worth_quoting(asks)
    tool, before = draft.launch.tool, before_edit(thread, call)
    defaults = tool.defaults(revision.arguments)
    is_after_error = follows_error(thread, call, revision.arguments)
    origins, origins_left_out = origins_of(thread, definition, call)
    labels = labels_of(tool, revision.arguments | before | defaults)
    warns = bool(earlier) or is_after_error
    if call.is_bulk:  # That choice belongs to a card.
        thread.get(Bulk, call.id).leaves_out_exceptions = False
    notice = ApprovalRequest(
        wait_id=card.id,
        revision=call.revision,
        line=call.line,
        tool_title=title_of(tool),
        is_self_described=draft.description.is_the_tools or bool(call.undoes or call.is_bulk),
        described=sorted(tool.described),
        labels=labels,
        always_text=always_text(tool, revision.arguments | defaults),
        names=draft.description.names,
        before_edit=before,
        why_it_asks=""
        if revision.confirmation or call.doubt or warns or call.is_bulk
        else why_it_asks(thread, call, draft.terms),
        origins=origins,
        origins_left_out=origins_left_out,
        tool=call.tool,
        purpose=tool.description.strip().partition("\n")[0],
        risk=call.row_risk or tool.risk,
        rows=survey_of(thread, call),
        arguments=revision.arguments,
        defaults=defaults,
        follows_error=is_after_error,
        account=_account_of(thread, definition, call),
        lasts=call.lasts,
        is_fixed=call.is_fixed,
        diff=shown.diff,
        reason=call.reason,
        request=run.request,
        requester=run.starter,
        origin=run.origin,
        client=thread.row.client,
        asks=quoted,
        asks_left_out=len(asks) - len(quoted),
        undone_edit=undone_edit(thread, call),
        channel=thread.channel,
        editor=last_editor(thread, call),
        confirmation=revision.confirmation,
        doubt=call.doubt,
        answers=call.answers,
        requesters=call.requesters,
        due_at=card.due_at,
        **_standing(thread, card, draft.terms, labels),
    )
    thread.log_event(
        EventKind.CARD_RAISED,
        call=call,
        line=call.line,
        revision=call.revision,
        asked_by=askers(thread, call),
        acts_for=run.starter,
        grounds=call.grounds,
    )
    thread.outbox.send(notice, run.thread_ts, card.id)
    editor = Signature(revision.editor, revision.editor_groups) if revision.editor else None
    # Submitting an edit is no approval of a card whose warning the editor may not have seen.
    if editor and draft.terms.approvers.admit(editor) and not warns:
        sign(thread, card, draft.terms, editor, editor.user)
    for user in draft.audience.by_dm if card.state is WaitState.OPEN else []:
        _send_copy(thread, card, user)
    return card


def _account_of(thread: ThreadState, definition: Definition, call: Call) -> tuple[str, str] | None:
    tool = definition.tools.get(thread.get(Bulk, call.id).tool if call.is_bulk else call.tool)
    if tool is None or tool.connection is None:
        return None
    return in_words(tool.connection), thread.run.starter if tool.is_personal else ""


def _send_copy(thread: ThreadState, card: Wait, user: str) -> None:
    if notice := thread.outbox.notice(card.id):
        thread.outbox.send(notice, None, card.id, channel=user)


def sign(thread: ThreadState, card: Wait, terms: Terms, signature: Signature, name: str) -> None:
    """`name` is the signer's, as the model is to read it."""
    thread.respond(card, signature.user, WaitState.APPROVED, signature.groups)
    call = thread.get(Call, card.call_id)
    thread.log_event(EventKind.SIGNED, call=call, actor=signature.user, revision=card.revision)
    recheck_card(thread, card, terms)
    did = "approved" if card.state is WaitState.APPROVED else "signed the card of"
    thread.inbox.note(f"signed:{new_id()}", f"[{name} {did} your {call.tool} call.]")


def approve_by_grant(thread: ThreadState, card: Wait, call: Call, holder: Signature) -> None:
    """Its requester has given a grant since it was raised."""
    call.granted_by = holder.user
    thread.respond(card, holder.user, WaitState.APPROVED, holder.groups)
    thread.outbox.amend(card.id, signers=[holder.user], grant="earlier")
    _approve(thread, card, holder.user)


def _approve(thread: ThreadState, card: Wait, by: str) -> None:
    close_wait(thread, card, WaitState.APPROVED, by=by)
    show_what_waits(thread)


def show_what_waits(thread: ThreadState) -> None:
    """On each card that is approved, and whose call has yet to start."""
    is_behind_a_card = False
    for call in thread.calls([CallState.PENDING]):
        if (card := thread.card_of(call)) and card.state is WaitState.APPROVED:
            reason = "card" if is_behind_a_card else "resume" if thread.is_paused else None
            thread.outbox.amend(card.id, waits_for=reason)
        is_behind_a_card |= bool(card and card.state is WaitState.OPEN)


def drop_lapsed_signatures(thread: ThreadState, card: Wait, terms: Terms, facts: Facts) -> None:
    """A signature counts only while its signer may still decide."""
    call = thread.get(Call, card.call_id)
    for then in signatures(thread, card):
        response = thread.get(Response, (card.id, then.user))
        now = facts.signers.get(then.user, then)
        if now and terms.approvers.admit(now):
            response.groups = sorted(now.groups)
            continue
        response.choice = WaitState.WITHDRAWN
        thread.log_event(
            EventKind.SIGNATURE_LAPSED, call=call, actor=then.user, revision=card.revision
        )
        thread.outbox.amend(card.id, signers=[each.user for each in signatures(thread, card)])
        note = f"[{then.user} is no longer an approver of {call.tool}, so does not count.]"
        thread.inbox.note(f"lapsed:{new_id()}", note)


def recheck_card(thread: ThreadState, card: Wait, terms: Terms) -> None:
    """Hold an open card to the terms as they are now, and approve it if it meets them."""
    shown = thread.outbox.notice(card.id) if terms.match and terms.match.tallies else None
    standing = _standing(thread, card, terms, getattr(shown, "labels", {}))
    thread.outbox.amend(card.id, **standing)
    if terms.approvers.are_satisfied_by(signatures(thread, card)):
        _approve(thread, card, standing["signers"][-1])


def show_risen_total(thread: ThreadState, card: Wait, terms: Terms) -> bool:
    """Whether other threads have added to a total that the card showed. If so, it is mended."""
    call, shown = thread.get(Call, card.call_id), thread.outbox.notice(card.id)
    if not isinstance(shown, ApprovalRequest):
        return False
    if shown.has_total_risen and thread.outbox.is_behind(card.id):  # A click on the old figure.
        return True
    judged = (call.grounds or {}).get("totals", {})
    tallies = terms.match.tallies if terms.match else ()
    has_risen = any(each.value > Decimal(judged.get(each.name, 0)) for each in tallies)
    # A call that runs here has a card just above, which the approver can add in.
    if not has_risen or thread.calls([CallState.RUNNING]):
        return False
    standing = _standing(thread, card, terms, shown.labels)
    is_news = bool(standing["totals"] != shown.totals)
    thread.outbox.amend(card.id, **standing, has_total_risen=is_news)
    return is_news


def _standing(
    thread: ThreadState, card: Wait, terms: Terms, labels: Mapping[str, str]
) -> dict[str, Any]:
    approvers = terms.approvers
    card.awaiting, card.barred = approvers.members, sorted(approvers.barred - {*approvers.members})
    earlier = unknown_attempt(thread, call := thread.get(Call, card.call_id))
    return {
        "rule": terms.grounds().rule_in_words,
        "totals": totals_in_words(terms, call.line, labels),
        "unknown_attempt": earlier.line if earlier else None,
        "repeats": bool(earlier and earlier.happened),
        "approvers": approvers.members,
        "panels": [(approvers.able_on(panel), panel.quorum) for panel in approvers.panels],
        "are_distinct": len(approvers.demands) == 1,
        "signers": [each.user for each in signatures(thread, card) if approvers.admit(each)],
        "barred": card.barred,
        "grantable": terms.grantable,
    }


def revise(thread: ThreadState, call: Call, why: str, **changes: Any) -> None:
    """Make a new revision, which no earlier signature covers. It gets a card if it needs one."""
    card, old = thread.card_of(call), thread.revision(call)
    if card and (card.state is WaitState.OPEN or why):
        close_wait(thread, card, WaitState.WITHDRAWN, note=why, was_edited="editor" in changes)
    call.revision += 1
    call.granted_by = None
    kept: dict[str, Any] = {"arguments": old.arguments, "fingerprint": old.fingerprint}
    thread.add(Revision(call_id=call.id, number=call.revision, **(kept | changes)))
