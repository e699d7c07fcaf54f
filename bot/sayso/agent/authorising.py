"""Holding each pending action to its terms: it may run, it is refused, or it needs a card."""

from collections.abc import Sequence
from dataclasses import dataclass

from sayso.agent.approval.call_terms import (
    FactsByQuery,
    fact_query_for,
    facts_for,
    same_job,
    signatures,
    terms_of,
)
from sayso.agent.approval.lookups import FactQuery, Facts
from sayso.agent.approval.requests import (
    approve_by_grant,
    drop_lapsed_signatures,
    follows_failure,
    is_addressed,
    recheck_card,
    revise,
)
from sayso.agent.bulk.advancing import group_of_row, signers_of_rows
from sayso.agent.bulk.surveying import SurveyRows, needs_survey
from sayso.agent.checks.evaluators import FORBIDDEN
from sayso.agent.definition.definition import Definition
from sayso.agent.execution.executor import Launch
from sayso.agent.run import lifecycle
from sayso.agent.run.asks import has_changed_asks
from sayso.agent.run.edits import undone_edit
from sayso.agent.run.jobs import is_for_this_starter
from sayso.agent.run.launches import launch_of
from sayso.agent.run.settle import has_begun_rows, settle
from sayso.authority.modes import Gate
from sayso.authority.terms import Terms
from sayso.authority.totals import Charge
from sayso.domain.notices import Hint
from sayso.domain.transitions import CallState, StopReason, WaitState
from sayso.store.tables import Bulk, Call, InboxState, Origin
from sayso.store.thread import ThreadState

OVERTAKEN = "A new message came first."
_REDEFINED = (
    "The tool's definition has changed. Read it again, and make a new call if this is still wanted."
)
_UPDATED = "The tool was updated in the meantime. Ask again if you still want this."


@dataclass(frozen=True)
class LookUp:
    """The terms of some calls depend on facts that are not to hand."""

    queries: list[FactQuery]


@dataclass(frozen=True)
class RequestApproval:
    """These calls need cards, or their cards have new approvers."""

    calls: list[tuple[Launch, Terms]]


class Authoriser:
    def __init__(self, thread: ThreadState, definition: Definition) -> None:
        self._thread = thread
        self._definition = definition
        self.charges: dict[str, Sequence[Charge]] = {}
        """By call, what it adds to the totals, as judged in this transaction."""

    def authorise(
        self, pending: Sequence[Call], known: FactsByQuery
    ) -> LookUp | SurveyRows | RequestApproval | None:
        """After None, each pending action either may run or has an open card."""
        thread, settings = self._thread, self._definition.settings
        # A row comes after its `for_each`, on whose signatures it rests.
        actions = sorted((c for c in pending if c.is_action), key=lambda call: call.is_row)
        if barred := next(filter(self._is_forbidden, actions), None):
            settle(thread, barred, CallState.REFUSED, FORBIDDEN)
            lifecycle.finish(thread, StopReason.POLICY, detail=FORBIDDEN)
            return None
        for call in actions:
            if call.is_bulk and needs_survey(thread, self._definition, call):
                return SurveyRows(call.id)
        queries = [fact_query_for(thread, settings, call) for call in actions]
        facts = [each for query in queries if (each := facts_for(query, known))]
        if len(facts) < len(queries):
            return LookUp([query for query in queries if query.needs_look_up])
        for call, query in zip(actions, queries, strict=True):
            if call.is_bulk and query.may_have_left and has_begun_rows(thread, call):
                thread.get(Bulk, call.id).people_checked_at = thread.now
        needs = [
            (call, self._hold_to_terms(call, its)) for call, its in zip(actions, facts, strict=True)
        ]
        unasked = [(call, terms) for call, terms in needs if terms]
        if unasked and thread.inbox.has(InboxState.HEARD):  # A retry that can no longer just run.
            for call, _ in unasked:
                if call.state is CallState.PENDING:
                    settle(thread, call, CallState.SKIPPED, OVERTAKEN)
        elif unasked:
            launches = [
                (launch_of(thread, self._definition, call), terms) for call, terms in unasked
            ]
            return RequestApproval(launches)
        return None

    def _is_forbidden(self, call: Call) -> bool:
        """No evaluator has seen a skill's step, a keyword's call, an edit or a server's default."""
        thread = self._thread
        return thread.run.origin is not Origin.TIMED_UNDO and self._definition.forbids(
            thread.channel, call.tool, thread.revision(call).arguments
        )

    def _hold_to_terms(self, call: Call, facts: Facts) -> Terms | None:
        """As they are now. Returns them if a card has to go out."""
        if call.state is not CallState.PENDING:
            return None
        thread, fingerprint = self._thread, self._thread.revision(call).fingerprint
        terms, card = terms_of(thread, self._definition, call, facts), thread.card_of(call)
        self._note(call, terms)
        if card and terms.gate is not Gate.REFUSE:
            drop_lapsed_signatures(thread, card, terms, facts)
        has_grant = terms.grantable and thread.has_grant(call.requesters[0], call.tool, fingerprint)
        has_grant = has_grant and not undone_edit(thread, call)  # That warning has to be read.
        is_revoked = bool(call.granted_by) and not has_grant
        # A card outlives what others say under it, which would make them requesters of a new call.
        is_unquestioned = {*thread.run.requesters} <= {*call.requesters}
        if is_revoked or not card:
            call.granted_by = None
        if terms.gate is Gate.REFUSE:
            if (editor := thread.revision(call).editor) and not card:
                why = (
                    f"Your edit ended the request, since it is against the policy. {terms.refusal}"
                )
                thread.outbox.send(Hint(to=editor, text=why, people=[]), thread.run.thread_ts)
            settle(thread, call, CallState.REFUSED, terms.in_full, reason=terms.refusal)
        elif self._definition.tools[call.tool].fingerprint != fingerprint:
            settle(thread, call, CallState.REFUSED, _REDEFINED, reason=_UPDATED)
        elif (job := same_job(thread, call)) and is_for_this_starter(thread, job):
            why = "The same call is under way already. You will be woken when it ends."
            settle(thread, call, CallState.SKIPPED, why, reason="It is under way already.")
        elif has_begun_rows(thread, call) or (call.is_row and call.revision == 1):
            self._hold_to_signatures(call, terms)
        elif card and not call.tries and has_changed_asks(thread, call):
            call.asks, confirmation = len(thread.run.asks), thread.revision(call).confirmation
            revise(thread, call, "A message that it quotes has changed.", confirmation=confirmation)
            return terms
        elif card and card.state is WaitState.OPEN and has_grant and is_unquestioned:
            approve_by_grant(thread, card, call, (facts.requesters or [])[0].signature)
        elif card and card.state is WaitState.OPEN:
            recheck_card(thread, card, terms)
            if card.state is WaitState.OPEN and not is_addressed(card, terms):
                return terms
        elif card:
            is_approved = card.state is WaitState.APPROVED and not is_revoked
            if not (is_approved and terms.approvers.are_satisfied_by(signatures(thread, card))):
                confirmation = thread.revision(call).confirmation
                why = (
                    "Its standing approval was revoked."
                    if is_revoked
                    else "Its approvers have changed."
                )
                revise(thread, call, why, confirmation=confirmation)
                return terms
        elif follows_failure(thread, call):
            settle(thread, call, CallState.SKIPPED, "An earlier change did not succeed.")
        elif terms.gate is Gate.ASK:
            if not has_grant:
                return terms
            call.granted_by = call.requesters[0]
        return None

    def _hold_to_signatures(self, call: Call, terms: Terms) -> None:
        """Rows have had their one card. What it no longer covers does not run."""
        thread = self._thread
        signers = signers_of_rows(thread, thread.get(Call, call.parent_id or call.id))
        is_covered = terms.approvers.are_satisfied_by(signers)
        if call.is_row and terms.match and terms.match.tallies:  # Unless the card showed that.
            is_covered &= group_of_row(thread, call).rule_key == terms.match.key
        if terms.gate is Gate.ASK and not is_covered:
            why = f"It now needs an approval that it lacks. {terms.grounds().rule_in_words}"
            settle(thread, call, CallState.SKIPPED, why.strip())
        elif call.is_bulk and has_changed_asks(thread, call):
            settle(thread, call, CallState.SKIPPED, "A message that led to it has changed.")

    def _note(self, call: Call, terms: Terms) -> None:
        self.charges[call.id] = terms.charges
        grounds = terms.grounds(self._definition.settings.digest).model_dump(mode="json")
        if grounds != call.grounds:
            call.grounds, call.judged_at = grounds, self._thread.now
