"""Who may sign a card, and when it has signatures enough."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from sayso.domain.ids import is_group


@dataclass(frozen=True)
class Signature:
    user: str
    groups: Collection[str] = ()
    """Those of the groups that matter that they were in when last looked up."""

    def is_among(self, members: Collection[str]) -> bool:
        return any(member in members for member in (self.user, *self.groups))


@dataclass(frozen=True)
class Panel:
    """It takes `quorum` different people from among `members`."""

    members: tuple[str, ...]
    quorum: int = 1
    is_owner: bool = False
    """Its one member consents to the use of their account, so having asked does not bar them."""


Demand = tuple[Panel, ...]
"""Panels that nobody may serve on twice."""


@dataclass(frozen=True)
class Approvers:
    demands: tuple[Demand, ...] = ()
    """All must be met. One signature can count toward each."""
    barred: frozenset[str] = frozenset()
    """Those who may not approve, since they took part in asking."""
    others: tuple["Approvers", ...] = ()
    """On a card for many rows: those whom only some rows need. They may sign, and need not."""
    any_will_do: bool = False
    """Then the card is approved as soon as any of `others` is satisfied, too."""

    @property
    def panels(self) -> list[Panel]:
        return [panel for demand in self.demands for panel in demand]

    @property
    def members(self) -> list[str]:
        own = [member for panel in self.panels for member in self.able_on(panel)]
        more = [member for each in self.others if self.any_will_do for member in each.members]
        return [*dict.fromkeys([*own, *more])]

    @property
    def groups(self) -> set[str]:
        return set(filter(is_group, self.members)).union(*(each.groups for each in self.others))

    def able_on(self, panel: Panel) -> list[str]:
        return [m for m in dict.fromkeys(panel.members) if panel.is_owner or m not in self.barred]

    def include(self, signature: Signature) -> bool:
        return any(signature.is_among(panel.members) for panel in self._all_panels)

    def admit(self, signature: Signature) -> bool:
        return self._counts(signature, self.panels) or any(
            each.admit(signature) for each in self.others
        )

    def are_satisfied_by(self, signatures: Collection[Signature]) -> bool:
        if self.any_will_do and any(each.are_satisfied_by(signatures) for each in self.others):
            return True
        signers = [*{each.user: each for each in signatures}.values()]
        return bool(self.demands) and all(
            _can_seat(demand, [each for each in signers if self._counts(each, demand)])
            for demand in self.demands
        )

    def held_up_by(self, able: Collection[Signature]) -> list[str]:
        """If all who are able could satisfy them but for the bar: whom that keeps out."""
        if self.are_satisfied_by(able) or not Approvers(self.demands).are_satisfied_by(able):
            return []
        return [each.user for each in able if self.include(each) and not self.admit(each)]

    def everyone(self, rosters: Mapping[str, Collection[str]]) -> list[Signature]:
        """All who are named, by id or through a group. `rosters` has the people in each group."""
        groups: dict[str, list[str]] = {}
        for member in dict.fromkeys(m for panel in self._all_panels for m in panel.members):
            if not is_group(member):
                groups.setdefault(member, [])
            for user in rosters.get(member, ()):
                groups.setdefault(user, []).append(member)
        return [Signature(user, theirs) for user, theirs in groups.items()]

    @property
    def _all_panels(self) -> list[Panel]:
        return [panel for each in (self, *self.others) for panel in each.panels]

    def _counts(self, signature: Signature, panels: Sequence[Panel]) -> bool:
        return any(
            signature.is_among(panel.members)
            and (panel.is_owner or signature.user not in self.barred)
            for panel in panels
        )


def _can_seat(demand: Demand, signers: Sequence[Signature]) -> bool:
    """A bipartite matching: someone who fits two panels moves over if that makes room."""
    if sum(panel.quorum for panel in demand) > len(signers):
        return False
    seated: dict[str, Panel] = {}

    def fill(panel: Panel, tried: set[str]) -> bool:
        for signer in signers:
            if signer.user not in tried and signer.is_among(panel.members):
                tried.add(signer.user)
                if signer.user not in seated or fill(seated[signer.user], tried):
                    seated[signer.user] = panel
                    return True
        return False

    return all(fill(panel, set()) for panel in demand for _ in range(panel.quorum))
