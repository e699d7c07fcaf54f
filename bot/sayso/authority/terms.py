"""The one function that says on what terms a call may run.

The loop, the doctor and the admin views all ask it. It does no I/O: whatever had to be looked up
comes in as a Case.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

from sayso.authority.modes import Gate, Setting, find_mode, gate, strictest
from sayso.authority.signing import Approvers, Demand, Panel, Signature
from sayso.domain.directory import Person
from sayso.domain.ids import is_dm
from sayso.settings import ChannelSettings, Mode
from sayso.settings.conditions import BrokenCondition, holds
from sayso.settings.model import SET_IN_SLACK
from sayso.settings.schema import Ceiling, Rule, Signing
from sayso_tools.builtin.files import FILE_TOOL_NAMES

STARTER = "the starter"
"""Stands among the approvers for whoever starts a run, when there is no particular call."""


@dataclass(frozen=True)
class Requester:
    person: Person
    groups: frozenset[str] = frozenset()

    @property
    def signature(self) -> Signature:
        return Signature(self.person.id, self.groups)


_NOBODY = Requester(Person("", "An unattended run"))


@dataclass(frozen=True)
class Case:
    """One call, and the facts about it."""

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

    @property
    def in_full(self) -> str:
        return self.fault or self.refusal


class _Refused(Exception):
    pass


class _Broken(_Refused):
    """Its message is for admins and the model."""


def terms_for(
    channel_settings: ChannelSettings, tool: str, risk: str, case: Case | None = None
) -> Terms:
    ceilings = ceilings_for(channel_settings, tool)
    base = find_mode(channel_settings.tool_tables, tool)
    if tool in FILE_TOOL_NAMES and channel_settings.workspace is None:
        base = Setting(Mode.OFF, "no workspace")
    try:
        # Requesters may match different rules. The call has to satisfy them all.
        rules = [] if base.mode is Mode.OFF else _matching_rules(channel_settings, tool, case)
        settings = [_under_rule(base, rule) for rule in rules] or [base]
        settings += [Setting(each.mode, "ceiling", entry) for entry, each in ceilings.items()]
        if case and case.origin == "app":  # Anyone who can make the app post can steer this run.
            settings.append(Setting(Mode.AUTO, "an app's run"))
        mode = strictest(*(setting.mode for setting in settings))
        setting = next(setting for setting in settings if setting.mode is mode)
        verdict = gate(mode, risk, must_ask=bool(case and case.must_ask))
        if verdict is Gate.REFUSE:
            return Terms(verdict, setting, refusal="The tool is turned off here.")
        matched = [rule[1] if rule else None for rule in rules]
        approvers = _approvers(channel_settings, matched, list(ceilings.values()), case)
    except _Broken as broken:
        why = "The approval settings for this have a fault, which an admin has to fix."
        return Terms(Gate.REFUSE, base, refusal=why, fault=str(broken))
    except _Refused as refused:
        return Terms(Gate.REFUSE, base, refusal=str(refused))
    grantable = (
        case is not None
        and case.origin == "person"
        and len(case.requesters) == 1
        and not case.must_ask
        and risk != "destructive"
        and not any(matched)
        and all(gate(c.mode, risk, must_ask=False) is Gate.RUN for c in ceilings.values())
        and approvers.are_satisfied_by([case.requesters[0].signature])
    )
    return Terms(
        verdict,
        setting,
        approvers=approvers,
        timeout=min(
            (rule and rule.approval_timeout) or channel_settings.approval_timeout
            for rule in matched
        ),
        grantable=grantable,
        depends_on_call=case is None
        and any(rule.when for _, rule in rules_for(channel_settings, tool)[:1]),
    )


def rules_for(channel_settings: ChannelSettings, tool: str) -> list[tuple[str, Rule]]:
    return [(key, rule) for key, rule in channel_settings.rules if fnmatchcase(tool, rule.tool)]


def ceilings_for(channel_settings: ChannelSettings, tool: str) -> dict[str, Ceiling]:
    """Every entry that matches applies, so that no entry can lift another."""
    return {
        entry: each for entry, each in channel_settings.ceiling.items() if fnmatchcase(tool, entry)
    }


def _matching_rules(
    channel_settings: ChannelSettings, tool: str, case: Case | None
) -> list[tuple[str, Rule] | None]:
    candidates = rules_for(channel_settings, tool)
    if case is None:
        return [candidates[0] if candidates and not candidates[0][1].when else None]
    matches = []
    # Whoever joins a run that nobody started does not take it out of the rules for nobody.
    for requester in [*case.requesters, *([] if case.starter else [_NOBODY])]:
        if not requester.person.is_active:
            raise _Refused(f"{requester.person.name} has been deactivated.")
        match = next((each for each in candidates if _applies(*each, case, requester)), None)
        for users in (
            None if requester is _NOBODY else channel_settings.users,
            match and match[1].users,
        ):
            if users is not None and not requester.signature.is_among(users):
                raise _Refused(f"{requester.person.name} may not use this tool here.")
        matches.append(match)
    return matches


def _applies(key: str, rule: Rule, case: Case, requester: Requester) -> bool:
    person = requester.person
    user = {"id": person.id, "is_admin": person.is_admin, "is_guest": person.is_guest}
    channel = {"id": case.channel, "is_dm": is_dm(case.channel)}
    try:
        variables = {"args": case.arguments, "user": user, "channel": channel}
        return rule.when is None or holds(rule.when, variables)
    except BrokenCondition as error:
        raise _Broken(f"The rule {key} could not be evaluated: {error}.") from None


def _under_rule(base: Setting, match: tuple[str, Rule] | None) -> Setting:
    if match is None or (mode := match[1].mode) is None:
        return base
    if base.source == SET_IN_SLACK and strictest(base.mode, mode) is base.mode:
        return base
    return Setting(mode, match[0])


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
            raise _Broken(f"{function} could not name the approvers.")
        answers = case.named[function] if case else [(function,)]
        return [*demands, *((Panel(pool + named, quorum),) for named in answers)]
    if not pool and quorum <= len(lists):
        return demands
    pool = pool or tuple(member for members in lists for member in members)
    return [*demands, (Panel(pool, quorum),)]
