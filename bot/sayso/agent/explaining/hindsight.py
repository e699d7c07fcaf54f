"""What replaying past calls and judging imagined ones share. Neither changes the record."""

from collections.abc import Collection
from typing import cast

from sayso.agent.approval.lookups import FactFinder
from sayso.agent.definition.definition import Definition
from sayso.domain.directory import Directory, Person
from sayso.domain.grounds import Grounds
from sayso.domain.rulings import CallRuling, PastCall
from sayso.domain.transitions import CallState
from sayso.store.judged import JudgedCall
from sayso.store.tables import Origin

FORBIDDEN = CallRuling(
    decision="refuse",
    mode="off",
    source="forbid",
    refusal="It is against this channel's safety rules.",
)


class _Presumed:
    """Stands in for Slack: everyone is a full member, no admin, and in every group."""

    def __init__(self) -> None:
        self._people: set[str] = set()

    async def person(self, user: str, *, fresh: bool = False) -> Person:
        self._people.add(user)
        return Person(user, user)

    async def people_in(self, group: str, *, fresh: bool = False) -> Collection[str]:
        return self._people


def fact_finder(definition: Definition, directory: Directory | None) -> FactFinder:
    return FactFinder(definition, directory or cast(Directory, _Presumed()))


def as_recorded(past: JudgedCall) -> PastCall:
    call = past.call
    return PastCall(
        call_id=call.id,
        tool=call.tool,
        channel=past.channel,
        at=past.at,
        line=call.line,
        requesters=[*call.requesters],
        outcome=call.state,
        ruling=_ruling(past),
        client=call.tool.partition("__")[0] if past.run.origin is Origin.CLIENT else None,
    )


def _ruling(past: JudgedCall) -> CallRuling | None:
    call, card = past.call, past.card
    grounds = Grounds.model_validate(call.grounds) if call.grounds else None
    # A card stays open when its rule stops applying, and people can still deny it.
    if grounds and not (grounds.decision == "run" and call.state is CallState.DENIED):
        return CallRuling.on(grounds, call.granted_by)
    if card and not call.granted_by:
        return CallRuling(decision="ask", mode="", approvers=card.awaiting, is_inferred=True)
    if call.attempts:
        return CallRuling(decision="run", mode="", granted_by=call.granted_by, is_inferred=True)
    return None
