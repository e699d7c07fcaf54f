"""One call as policy sees it, and the variables that rules and totals read of it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any

from sayso.authority.origins import Passage
from sayso.authority.signing import Signature
from sayso.authority.totals import Ledger
from sayso.domain.directory import Person
from sayso.domain.ids import is_dm


@dataclass(frozen=True)
class Requester:
    person: Person
    groups: frozenset[str] = frozenset()

    @property
    def signature(self) -> Signature:
        return Signature(self.person.id, self.groups)


NOBODY = Requester(Person("", "An unattended run"))


@dataclass(frozen=True)
class Case:
    """One call, and the facts about it. Those that are costly to read come as functions."""

    channel: str
    arguments: Mapping[str, Any]
    starter: str
    requesters: Sequence[Requester]
    earlier_requesters: frozenset[str] = frozenset()
    named: Mapping[str, Sequence[tuple[str, ...]]] = field(default_factory=dict)
    """What each `approvers_from` returned, for each person who asked."""
    must_ask: bool = False
    """The tool or a review wants approval, or an earlier call has an unknown outcome."""
    escalated: bool = False
    origin: str = "person"
    is_undo: bool = False
    """It takes back a call with these arguments, and is judged as that one would be."""
    targets: tuple[str, ...] = ()
    is_personal: bool = False
    """It acts with the starter's own account."""
    is_private: bool = False
    """Its result is for the starter alone."""
    read_steerers: Callable[[], Collection[str]] = tuple
    """Those who have joined the run, or denied, answered or continued anything in the thread."""
    vets_itself: bool = False
    """Its tool asks by itself for any target that admins have not listed."""
    ledger: Ledger = lambda key, window: Decimal(0)
    read_passages: Callable[[], Sequence[Passage]] = tuple

    @cached_property
    def passages(self) -> Sequence[Passage]:
        return self.read_passages()

    @property
    def needs_its_owner(self) -> bool:
        """Whether it would use the starter's account, and someone else has had a hand in it."""
        if not self.is_personal:
            return False
        askers = {each.person.id for each in self.requesters} | self.earlier_requesters
        return bool({*askers, *self.read_steerers()} - {self.starter})

    def judged_for(self) -> Iterator[Requester]:
        """Whoever joins a run that nobody started does not take it out of the rules for nobody."""
        yield from self.requesters
        if not self.starter:
            yield NOBODY

    def variables(self, requester: Requester) -> dict[str, Any]:
        person = requester.person
        user = {"id": person.id, "is_admin": person.is_admin, "is_guest": person.is_guest}
        channel = {"id": self.channel, "is_dm": is_dm(self.channel)}
        return {"args": self.arguments, "user": user, "channel": channel}
