"""Which rule a call meets for each person who asked, and what it adds to the totals."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from sayso.authority.cases import NOBODY, Case, Requester
from sayso.authority.origins import is_exposed, origin_of
from sayso.authority.totals import EXACT, Charge, Tally, charge_for, key_for
from sayso.settings import ChannelSettings
from sayso.settings.conditions import BrokenCondition, holds, totals_in, variables_of
from sayso.settings.errors import key_path
from sayso.settings.schema import Rule, RunningTotal


@dataclass(frozen=True)
class RuleMatch:
    key: str
    """Its place in the config."""
    rule: Rule
    tallies: tuple[Tally, ...] = ()

    @property
    def name(self) -> str:
        return self.rule.name or self.key


class Barred(Exception):
    """The call is refused. The message is for anyone to read."""

    def __init__(self, why: str, match: RuleMatch | None = None) -> None:
        super().__init__(why)
        self.match = match


class BrokenPolicy(Barred):
    """Its message is for admins and the model."""

    for_anyone = "The approval settings for this have a fault, which an admin has to fix."


class Uncountable(BrokenPolicy):
    """The call's own arguments are as likely a cause as the config."""

    for_anyone = (
        "This has to be counted towards a limit, and a value needed for that is missing or "
        "unusable. Check the request, or ask an admin."
    )


def rules_for(
    channel_settings: ChannelSettings, tool: str, *, shadows: bool = False
) -> list[tuple[str, Rule]]:
    return [
        (key, rule)
        for key, rule in channel_settings.rules
        if fnmatchcase(tool, rule.tool) and (shadows or not rule.shadow)
    ]


def totals_for(channel_settings: ChannelSettings, tool: str) -> dict[str, RunningTotal]:
    """Those that its calls add to."""
    return {n: each for n, each in channel_settings.totals.items() if fnmatchcase(tool, each.tool)}


def matching_rules(
    channel_settings: ChannelSettings, tool: str, case: Case | None, *, shadows: bool
) -> list[RuleMatch | None]:
    """Requesters may match different rules. The call has to satisfy them all."""
    candidates = rules_for(channel_settings, tool, shadows=shadows)
    if case is None:
        return [RuleMatch(*candidates[0]) if candidates and not candidates[0][1].when else None]
    matches = []
    for requester in case.judged_for():
        if not requester.person.is_active:
            raise Barred(f"{requester.person.name} has been deactivated.")
        why, users = f"{requester.person.name} may not use this tool here.", channel_settings.users
        if not (users is None or requester is NOBODY or requester.signature.is_among(users)):
            raise Barred(why)
        tried = (
            _try(RuleMatch(*each), channel_settings, tool, case, requester) for each in candidates
        )
        match = next(filter(None, tried), None)
        if match and not (
            match.rule.users is None or requester.signature.is_among(match.rule.users)
        ):
            raise Barred(why, match)
        matches.append(match)
    return matches


def charges_of(channel_settings: ChannelSettings, tool: str, case: Case) -> Sequence[Charge]:
    """A total by person charges each who asked, or one could spend another's allowance."""
    charges: dict[str, Charge] = {}
    for name, total in totals_for(channel_settings, tool).items():
        for requester in case.judged_for():
            try:
                charge = charge_for(total, case.variables(requester))
            except BrokenCondition as error:
                if name in channel_settings.enforced_totals:  # It must not run uncounted.
                    raise Uncountable(_unusable(name, error)) from None
            else:
                other = charges.get(charge.key, charge)
                charges[charge.key] = max(charge, other, key=lambda each: each.amount)
    return [*charges.values()]


def _try(
    match: RuleMatch, channel_settings: ChannelSettings, tool: str, case: Case, who: Requester
) -> RuleMatch | None:
    if (when := match.rule.when) is None:
        return match
    variables, tallies = case.variables(who), []
    for name in totals_in(when):
        try:
            tallies.append(_tally(name, channel_settings.totals[name], tool, case, variables))
        except BrokenCondition as error:
            raise Uncountable(_unusable(name, error), match) from None
    variables["totals"] = {tally.name: tally.value for tally in tallies}
    if "thread" in variables_of(when):
        variables["thread"] = {"exposed": is_exposed(case.passages)}
    if "origin" in variables_of(when):
        variables["origin"] = {n: origin_of(v, case.passages) for n, v in case.arguments.items()}
    try:
        return RuleMatch(match.key, match.rule, tuple(tallies)) if holds(when, variables) else None
    except BrokenCondition as error:
        raise BrokenPolicy(
            f"The rule {match.name} could not be evaluated: {error}.", match
        ) from None


def _tally(
    name: str, total: RunningTotal, tool: str, case: Case, variables: dict[str, Any]
) -> Tally:
    if not fnmatchcase(tool, total.tool):
        return Tally(name, total, case.ledger(key_for(total, variables), total.window))
    own = charge_for(total, variables)
    return Tally(name, total, EXACT.add(case.ledger(own.key, total.window), own.amount))


def _unusable(name: str, error: BrokenCondition) -> str:
    return f"{key_path('totals', name)} could not be worked out: {error}."
