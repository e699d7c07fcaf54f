"""Whether the people who are named could ever give a card signatures enough."""

from collections.abc import Iterator, Mapping, Sequence

from sayso.agent.definition.definition import Definition
from sayso.facade.policy import Approvers, Demand, Signature
from sayso_handlers.doctor.findings import Finding
from sayso_handlers.doctor.permissions import possible_permissions, usual_approvers
from sayso_handlers.doctor.places import Place


def check_quorums(
    definition: Definition, places: Sequence[Place], able: Mapping[str, set[str]]
) -> Iterator[Finding]:
    """`able` holds the people whom each member stands for."""
    seen = set()
    for label, approvers in _all_approvers(definition, places):
        for demand in approvers.demands:
            terms = (demand, not approvers.barred)
            # Only a call shows who the starter is, and whom `approvers_from` names.
            is_known = all(member in able for panel in demand for member in panel.members)
            if is_known and terms not in seen:  # Inherited terms are reported once.
                seen.add(terms)
                yield _check(label, demand, able, self_approval=not approvers.barred)


def _all_approvers(
    definition: Definition, places: Sequence[Place]
) -> Iterator[tuple[str, Approvers]]:
    for place in places:
        yield (
            place.label,
            usual_approvers(definition.settings.channel(place.channel, place.changes)),
        )
        for each in possible_permissions(definition, place):
            if each.needs_approvers:
                yield f"{each.rule or place.label}, for {each.tool.name}", each.terms.approvers


def _check(
    label: str, demand: Demand, able: Mapping[str, set[str]], *, self_approval: bool
) -> Finding:
    members = {member for panel in demand for member in panel.members}
    people = {person for member in members for person in able[member]}
    everyone = [Signature(each, [m for m in members if each in able[m]]) for each in people]
    suffice = Approvers((demand,)).are_satisfied_by
    need, advice = f"the quorum is {demand[0].quorum}", "Name more approvers, or lower `quorum`."
    if len(demand) > 1:
        need = f"`require` takes a different person from each of {len(demand)} lists"
        advice = "Name more people in those lists."
    count = f"{label}: {len(people)} can approve, and {need}"
    if not suffice(everyone):
        return Finding("fail", "approvers", f"{count}. {advice}")
    without_one = ([other for other in everyone if other is not one] for one in everyone)
    if not self_approval and not all(map(suffice, without_one)):
        stuck = "so an approver's own request can never be approved"
        return Finding("warn", "approvers", f"{count}, {stuck}. {advice}")
    return Finding("ok", "approvers", count)
