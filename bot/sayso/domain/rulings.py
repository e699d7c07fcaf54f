"""Answers to questions about policy: why a call ran, and what another config would have done."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from sayso.domain.grounds import Grounds

_GUARDS = {
    "destructive": "It can't be undone.",
    "no_target": "Its thread has outside text in it, and it names no target.",
    "unvouched": "Its thread has outside text in it, and no requester typed a target or link.",
}
_WOULD = {"run": "run", "ask": "ask", "refuse": "refuse it"}


class CallRuling(Grounds, frozen=True):
    """Grounds as people meet them: a call that a standing grant covers runs."""

    granted_by: str | None = None
    fault: str | None = None
    """What is wrong with the config, if that is why it is refused."""
    is_inferred: bool = False
    """No grounds were recorded. All that is known is whether it had a card, and for whom."""

    @classmethod
    def on(cls, grounds: Grounds, granted_by: str | None = None, fault: str = "") -> "CallRuling":
        ruling = cls(**dict(grounds), fault=fault or None)
        if granted_by and ruling.decision == "ask":
            waived = {"decision": "run", "approvers": [], "panels": [], "granted_by": granted_by}
            return ruling.model_copy(update=waived)
        return ruling

    def differs_from(self, other: "CallRuling") -> bool:
        """In what happens to the call, or in who has to sign. Another reason is no difference."""
        if (self.decision, {*self.approvers}) != (other.decision, {*other.approvers}):
            return True
        mine, theirs = ({(frozenset(m), n) for m, n in each.panels} for each in (self, other))
        return mine != theirs and not (self.is_inferred or other.is_inferred)

    def reasons(self, *, in_full: bool) -> list[str]:
        """Sentences in plain text. Unless `in_full`, they leave out what is for admins."""
        if self.is_inferred:
            return ["No grounds were recorded for it."]
        is_refused, said = self.decision == "refuse", [self.refusal or self.rule_in_words]
        if in_full:
            said += [self.fault or "", self._mode_in_words()]
            if self.rule and not self.is_named and self.rule != self.source:
                said.append(f"It meets the rule {self.rule}")
        elif not (is_refused or self.rule_in_words):
            said.append(f"Its mode is {self.mode}")
        if in_full or self.decision == "ask":  # A card shows them to the whole channel.
            said += [f"With it, totals.{name} is {value}" for name, value in self.totals.items()]
        said.append(_GUARDS.get(self.guard or "", ""))
        if self.must_ask and not is_refused:
            said.append("The tool, a review or an earlier attempt wants approval, in any mode")
        if self.granted_by:
            said.append("Its requester's standing approval takes the place of a card")
        if in_full and (shadow := self.shadow):
            signers = ", ".join(shadow.approvers)
            said.append(f"The shadow rule {shadow.rule} would {_WOULD[shadow.decision]} {signers}")
        return [f"{each.strip().removesuffix('.')}." for each in said if each]

    def _mode_in_words(self) -> str:
        if self.source is None:
            return "" if self.mode != "off" else "Nothing gives it a mode"
        entry = f', by the entry "{self.entry}"' if self.entry else ""
        return f"Its mode is {self.mode}, from {self.source}{entry}"


@dataclass(frozen=True)
class Forecast:
    """What would become of an imagined call."""

    ruling: CallRuling
    running_totals: dict[str, str]
    """Each total that it adds to, with it."""
    assumed: list[str]


@dataclass(frozen=True)
class PastCall:
    call_id: str
    tool: str
    channel: str
    at: datetime
    """When it started, or else when it was judged."""
    line: str
    requesters: list[str]
    outcome: str
    ruling: CallRuling | None
    """None if it never came before policy, as when its arguments did not fit."""
    client: str | None = None


@dataclass(frozen=True)
class Reversal:
    """A past call that other policy treats otherwise."""

    call: PastCall
    before: CallRuling
    after: CallRuling

    @property
    def rank(self) -> int:
        """The gravest first: 0 if people denied it and it would run, 1 if it would only run."""
        if self.after.decision == "run":
            return int(self.call.outcome != "denied")
        if self.before.decision == self.after.decision:
            return 5
        return (
            2 if self.before.decision == "refuse" else 3 if self.after.decision == "refuse" else 4
        )


@dataclass
class Comparison:
    reversals: list[Reversal] = field(default_factory=list)
    compared: int = 0
    inferred: int = 0
    """How many of those have no recorded grounds."""
    shadowed: int = 0
    """How many of those a shadow rule would treat otherwise, if it were enforced."""
    left_out: Counter[str] = field(default_factory=Counter)
    """By what is the matter with them."""
