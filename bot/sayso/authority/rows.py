"""The terms of the one card for many rows. Each row is still held to its own when it starts."""

from dataclasses import replace

from sayso.authority.modes import Gate
from sayso.authority.signing import Approvers, Panel
from sayso.authority.terms import Terms
from sayso.domain.surveys import RowGroup, Survey


def terms_of_card(own: Terms, survey: Survey | None) -> Terms:
    """`own` are those of `for_each` itself. Selecting rows, before any survey, needs no card."""
    if own.gate is Gate.REFUSE:
        return own
    if survey is None or not (survey.needs_card or own.gate is Gate.ASK):
        return replace(own, gate=Gate.RUN)
    groups = [*map(approvers_of, survey.groups)]
    usual = groups.pop(survey.usual)
    others = tuple(each for each in groups if each.demands)
    needed = [usual] if usual.demands else []
    if own.gate is Gate.ASK or not needed:
        needed.append(own.approvers)
    approvers = Approvers(
        tuple(dict.fromkeys(demand for each in needed for demand in each.demands)),
        frozenset().union(*(each.barred for each in needed)),
        others,
        any_will_do=own.gate is Gate.RUN and not usual.demands,
    )
    timeout = min(own.timeout, survey.timeout)
    return replace(own, gate=Gate.ASK, approvers=approvers, timeout=timeout, grantable=False)


def approvers_of(group: RowGroup) -> Approvers:
    demands = [tuple(Panel((*members,), n) for members, n in each) for each in group.demands]
    demands += [(Panel((group.owner,), is_owner=True),)] if group.owner else []
    return Approvers(tuple(demands), frozenset(group.barred))


def group_of(needed: Approvers, rule_key: str, rule: str, count: int) -> RowGroup:
    usual = [demand for demand in needed.demands if not demand[0].is_owner]
    return RowGroup(
        demands=[[([*panel.members], panel.quorum) for panel in each] for each in usual],
        barred=sorted(needed.barred),
        owner=next((panel.members[0] for panel in needed.panels if panel.is_owner), None),
        rule_key=rule_key,
        rule=rule,
        count=count,
    )
