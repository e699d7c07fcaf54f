"""The one function that says on what terms a call may run.

The loop, the doctor and the admin views all ask it. It does no I/O of its own: whatever has to be
looked up comes in as a Case.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Literal

from sayso.authority.cases import Case
from sayso.authority.modes import Gate, Setting, find_mode, gate, strictest
from sayso.authority.origins import guard_against
from sayso.authority.rules import (
    Barred,
    BrokenPolicy,
    RuleMatch,
    charges_of,
    matching_rules,
    rules_for,
)
from sayso.authority.signing import Approvers, Demand, Panel
from sayso.authority.totals import Charge
from sayso.domain.grounds import Grounds
from sayso.settings import ChannelSettings, Mode
from sayso.settings.model import SET_IN_SLACK
from sayso.settings.schema import Ceiling, Rule, Signing
from sayso_tools.builtin.files import FILE_TOOL_NAMES
from sayso_tools.contract import Tool

STARTER = "the starter"
"""Stands among the approvers for whoever starts a run, when there is no particular call."""

NO_APPROVER = "It needs approval, and no approver is named for it. An admin has to name one."

_DECISIONS: dict[Gate, Literal["run", "ask", "refuse"]] = {
    Gate.RUN: "run",
    Gate.ASK: "ask",
    Gate.REFUSE: "refuse",
}


@dataclass(frozen=True)
class Terms:
    gate: Gate
    setting: Setting
    refusal: str = ""
    """Why it is refused, for anyone to read."""
    fault: str = ""
    """What is wrong with the config, if that is why."""
    approvers: Approvers = field(default_factory=Approvers)
    timeout: float = 0
    grantable: bool = False
    """Whether a standing grant of its requester's may take the place of a card."""
    depends_on_call: bool = False
    """Without a Case: a rule's condition could give other terms."""
    match: RuleMatch | None = None
    """The rule that had the most say."""
    is_guarded: bool = False
    """Whether any of the modes that apply is `guarded`, even if a stricter one is the setting."""
    guard: str | None = None
    """Why `guarded` asks, if that is the mode and it does."""
    must_ask: bool = False
    charges: Sequence[Charge] = ()
    """What it adds to the totals when it starts."""
    shadow: "Terms | None" = None
    """What the shadow rules would make of it, if that is something else."""

    @property
    def in_full(self) -> str:
        return self.fault or self.refusal

    @property
    def signers_needed(self) -> Approvers:
        return self.approvers if self.gate is Gate.ASK else Approvers()

    def grounds(self, config: str = "") -> Grounds:
        """As they are recorded and explained. `config` is its digest."""
        match, needed = self.match, self.signers_needed
        return Grounds(
            decision=_DECISIONS[self.gate],
            mode=self.setting.mode,
            source=self.setting.source,
            entry=self.setting.entry,
            rule=match.name if match else None,
            is_named=bool(match and match.rule.name),
            reason=match.rule.reason if match else None,
            refusal=self.refusal or None,
            guard=self.guard,
            totals={each.name: f"{each.value:f}" for each in (match.tallies if match else ())},
            approvers=needed.members,
            panels=[([*panel.members], panel.quorum) for panel in needed.panels],
            must_ask=self.must_ask,
            shadow=self.shadow.grounds() if self.shadow else None,
            config=config,
        )


def terms_for(
    channel_settings: ChannelSettings,
    tool: str,
    risk: str,
    case: Case | None = None,
    *,
    by_name_only: bool = False,
) -> Terms:
    if case and case.origin == "timed_undo":  # What allowed the first half allowed this too.
        return Terms(Gate.RUN, Setting(Mode.ALLOW, "undo_after"))
    base = find_mode(channel_settings.tool_tables, tool, by_name_only=by_name_only)
    if case and not case.starter and (case.is_personal or case.is_private):
        what = "acts with a person's own account" if case.is_personal else "has a private result"
        return Terms(Gate.REFUSE, base, f"It {what}, and no person started this run.")
    terms = _terms(channel_settings, tool, risk, base, case, shadows=False)
    if case and any(rule.shadow for _, rule in rules_for(channel_settings, tool, shadows=True)):
        then = _terms(channel_settings, tool, risk, base, case, shadows=True)
        if len({(each.gate, each.signers_needed, each.grantable) for each in (then, terms)}) > 1:
            return replace(terms, shadow=then)
    return terms


def _terms(
    channel_settings: ChannelSettings,
    tool: str,
    risk: str,
    base: Setting,
    case: Case | None,
    *,
    shadows: bool,
) -> Terms:
    ceilings, must_ask = ceilings_for(channel_settings, tool), bool(case and case.must_ask)
    if tool in FILE_TOOL_NAMES and channel_settings.workspace is None:
        base = Setting(Mode.OFF, "no workspace")
    try:
        is_on = base.mode is not Mode.OFF
        matches = matching_rules(channel_settings, tool, case, shadows=shadows) if is_on else []
        settings = [_under_rule(base, match) for match in matches] or [base]
        settings += [Setting(each.mode, "ceiling", entry) for entry, each in ceilings.items()]
        if case and case.origin == "app":  # Anyone who can make the app post can steer this run.
            settings.append(Setting(Mode.AUTO, "an app's run"))
        modes = [setting.mode for setting in settings]
        guard = _guard(risk, case) if Mode.GUARDED in modes else None

        def gate_of(mode: Mode) -> Gate:
            return gate(mode, risk, must_ask=False, is_suspect=bool(guard))

        # By its gate first: `guarded` can stop a read that `auto` would let through.
        mode = min(modes, key=lambda mode: (gate_of(mode).value, [*Mode].index(mode)))
        setting = settings[modes.index(mode)]
        found = [*filter(None, matches)]
        match = next((each for each in found if each.key == setting.source), None)
        if mode is Mode.OFF:
            why = _refusal_by(match) if match else "The tool is turned off here."
            return Terms(Gate.REFUSE, setting, refusal=why, match=match, must_ask=must_ask)
        rules = [each.rule if each else None for each in matches]
        approvers = _approvers(channel_settings, rules, list(ceilings.values()), case)
        charges = charges_of(channel_settings, tool, case) if case and not case.is_undo else ()
    except BrokenPolicy as broken:
        why = broken.for_anyone
        return Terms(Gate.REFUSE, base, why, str(broken), match=broken.match, must_ask=must_ask)
    except Barred as barred:
        says_more = barred.match and (barred.match.rule.name or barred.match.rule.reason)
        why = f"{barred} {_refusal_by(barred.match)}" if barred.match and says_more else str(barred)
        return Terms(Gate.REFUSE, base, refusal=why, match=barred.match, must_ask=must_ask)
    verdict = gate(mode, risk, must_ask=must_ask, is_suspect=bool(guard))
    if verdict is Gate.ASK and case and case.origin == "client" and not approvers.members:
        return Terms(Gate.REFUSE, setting, refusal=NO_APPROVER, match=match, must_ask=must_ask)
    needs_its_owner = case is not None and case.needs_its_owner
    if case and needs_its_owner:
        others = approvers.demands if verdict is Gate.ASK else ()
        consent = (Panel((case.starter,), is_owner=True),)
        verdict, approvers = Gate.ASK, replace(approvers, demands=(*others, consent))
    grantable = (
        case is not None
        and verdict is Gate.ASK
        and case.origin == "person"
        and not case.is_undo
        and len(case.requesters) == 1
        and not (must_ask or needs_its_owner)
        and risk != "destructive"
        and not found
        and all(gate_of(ceiling.mode) is Gate.RUN for ceiling in ceilings.values())
        and approvers.are_satisfied_by([case.requesters[0].signature])
        and not (case.targets and (guard or (not case.vets_itself and _guard(risk, case))))
    )
    is_conditional = any(rule.when for _, rule in rules_for(channel_settings, tool)[:1])
    return Terms(
        verdict,
        setting,
        approvers=approvers,
        timeout=min(
            (rule and rule.approval_timeout) or channel_settings.approval_timeout for rule in rules
        ),
        grantable=grantable,
        depends_on_call=case is None and is_conditional,
        match=match or next(iter(found), None),
        is_guarded=Mode.GUARDED in modes,
        guard=guard if mode is Mode.GUARDED else None,
        must_ask=must_ask,
        charges=charges,
    )


def asks_for_some(tool: Tool, terms: Terms) -> bool:
    """For terms without a Case, on which the tool runs: whether some of its calls ask even so."""
    is_guarded = terms.is_guarded and (tool.risk != "read" or tool.targets)
    return bool(tool.needs_approval or is_guarded)


def for_any_call(tool: Tool, terms: Terms) -> Terms:
    """For terms without a Case: with what holds for every call of this tool."""
    if terms.gate is Gate.RUN and tool.always_asks:
        terms = replace(terms, gate=Gate.ASK)
    if not tool.client:
        return terms
    # Nobody starts a client's request, and nobody vouches for its values.
    if terms.gate is Gate.RUN and terms.is_guarded and not tool.targets:
        terms = replace(terms, gate=Gate.ASK)
    if terms.gate is Gate.ASK and STARTER in terms.approvers.members and not terms.depends_on_call:
        return replace(terms, gate=Gate.REFUSE, refusal=NO_APPROVER)
    return terms


def ceilings_for(channel_settings: ChannelSettings, tool: str) -> dict[str, Ceiling]:
    """Every entry that matches applies, so that no entry can lift another."""
    return {
        entry: each for entry, each in channel_settings.ceiling.items() if fnmatchcase(tool, entry)
    }


def _guard(risk: str, case: Case | None) -> str | None:
    """Why `guarded` would stop the call, if it would."""
    if risk == "destructive":
        return "destructive"
    if case is None or (risk == "read" and not case.targets):
        return None
    return guard_against(case.arguments, case.targets, case.passages)


def _refusal_by(match: RuleMatch) -> str:
    which = f"The rule {match.rule.name}" if match.rule.name else "A rule here"
    return f"{which} does not allow it. {match.rule.reason or ''}".strip()


def _under_rule(base: Setting, match: RuleMatch | None) -> Setting:
    if match is None or (mode := match.rule.mode) is None:
        return base
    if base.source == SET_IN_SLACK and strictest(base.mode, mode) is base.mode:
        return base
    return Setting(mode, match.key)


def _approvers(
    channel_settings: ChannelSettings,
    rules: Sequence[Rule | None],
    ceilings: Sequence[Ceiling],
    case: Case | None,
) -> Approvers:
    imposed = [ceiling for ceiling in ceilings if _names_anyone(ceiling)]
    floor = max([1, *(each.quorum or 1 for each in ceilings if each not in imposed)])
    demands = [d for each in imposed for d in _demands(each, max(each.quorum or 1, floor), case)]
    self_approval = all(ceiling.self_approval is not False for ceiling in ceilings)
    for rule in rules:
        who = rule if rule and rule.names_deciders else channel_settings
        quorum = max((rule and rule.quorum) or channel_settings.quorum, floor)
        own_choice = rule.self_approval if rule else None
        self_approval &= channel_settings.self_approval if own_choice is None else own_choice
        extra = channel_settings.escalate_to if case and case.escalated else ()
        if _names_anyone(who):
            own = _demands(who, quorum, case)
        elif imposed:  # The ceiling's approvers take the starter's place.
            own = [demand for each in imposed for demand in _demands(each, quorum, case)]
            extra = ()
        else:
            starter = case.starter if case else STARTER
            own = [(Panel((starter,) if starter else (), quorum),)]
        demands += [tuple(replace(p, members=p.members + extra) for p in each) for each in own]
    barred = {STARTER}
    if case:  # Earlier runs count, or one could ask and have a colleague say "go on".
        barred = {each.person.id for each in case.requesters} | case.earlier_requesters
    return Approvers(tuple(dict.fromkeys(demands)), frozenset(() if self_approval else barred))


def _names_anyone(who: Signing | ChannelSettings) -> bool:
    return bool(who.approvers or who.approvers_from or who.require)


def _demands(who: Signing | ChannelSettings, quorum: int, case: Case | None) -> list[Demand]:
    lists, pool = who.require or (), who.approvers or ()
    demands = [tuple(map(Panel, lists))] if lists else []
    if function := who.approvers_from:
        if case and function not in case.named:
            raise BrokenPolicy(f"{function} could not name the approvers.")
        answers = case.named[function] if case else [(function,)]
        return [*demands, *((Panel(pool + named, quorum),) for named in answers)]
    if not pool and quorum <= len(lists):
        return demands
    pool = pool or tuple(member for members in lists for member in members)
    return [*demands, (Panel(pool, quorum),)]
