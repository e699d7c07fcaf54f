"""Who may sign a card, and when it has signatures enough."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Signature:
    user: str
    groups: Collection[str] = ()
    """Those of the approving groups that they were in when they clicked."""


@dataclass(frozen=True)
class Panel:
    """It takes `quorum` different people from among `members`."""

    members: tuple[str, ...]
    quorum: int
    barred: frozenset[str]
    """Those who may not approve what they asked for."""

    def includes(self, signature: Signature) -> bool:
        return any(member in self.members for member in (signature.user, *signature.groups))

    def admits(self, signature: Signature) -> bool:
        return self.includes(signature) and signature.user not in self.barred

    def is_met_by(self, signatures: Collection[Signature]) -> bool:
        return len({each.user for each in signatures if self.admits(each)}) >= self.quorum
