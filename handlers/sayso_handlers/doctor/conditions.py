"""Rules, totals and targets, tried against the schemas of the tools that they name."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from sayso.agent.definition.definition import Definition
from sayso.facade.policy import NOBODY, Case
from sayso.settings import Settings
from sayso.settings.conditions import BrokenCondition, evaluate, totals_in
from sayso.settings.errors import did_you_mean, key_path
from sayso.settings.schema import Rule
from sayso.settings.toolbox import is_served, unknown_targets
from sayso_handlers.doctor import probing
from sayso_handlers.doctor.findings import Finding
from sayso_handlers.doctor.places import ANY_CHANNEL, Place, scopes_of
from sayso_handlers.doctor.samples import ANYTHING, Keys, SampleCall
from sayso_tools.contract import Arguments, Tool
from sayso_tools.support.words import some_of

Variables = dict[str, Any]
Probe = Callable[[Tool, Variables, Keys], set[str]]
"""The flaws of one expression on these variables, in which that value is null or left out."""

_TOOLS_NAMED = 5
_MAY_HOLD_A_NUMBER = " That works only for calls in which it holds one."
_TESTS = {"null": "{} != null", "left out": "has({})"}


def check_conditions(definition: Definition, places: Sequence[Place]) -> Iterator[Finding]:
    settings = definition.settings
    on: dict[str, set[str]] = defaultdict(set)  # The tools that each rule can meet.
    for place in places:
        names = {
            n
            for n in definition.turned_on(place.channel, place.changes)
            if place.has(definition.tools[n])
        }
        for key in ["", *dict(settings.channel(place.channel, place.changes).rules)]:
            on[key] |= names

    def check(key: str, source: str, tools: list[Tool], probe: Probe, rule: str) -> list[Finding]:
        return [*_findings(settings, key, source, tools, on[rule], probe)]

    earlier: dict[str, list[Rule]] = defaultdict(list)
    for key, rule in settings.all_rules.items():
        tools, before = _matching(definition, rule.tool), earlier[key.rpartition(".rules")[0]]
        label = f"{key} ({rule.name})" if rule.name else key
        if rule.when:
            yield from check(label, rule.when, tools, partial(_rule_flaws, rule.when, before), key)
        for name in totals_in(rule.when or ""):
            total = settings.totals[name]
            if total.per:  # To read a total, even a tool that adds nothing to it needs its key.
                others = [tool for tool in tools if not fnmatchcase(tool.name, total.tool)]
                where = f"{key_path('totals', name, 'per')}, as {label} reads it"
                yield from check(where, total.per, others, partial(_value_flaws, total.per), key)
        before += [] if rule.shadow else [rule]
    for name, total in settings.totals.items():
        for part, source in {"sum": total.sum, "per": total.per}.items():
            if source:
                probe = partial(_value_flaws, source, is_sum=part == "sum")
                tools = _matching(definition, total.tool)
                yield from check(key_path("totals", name, part), source, tools, probe, "")
    yield from _unread_totals(settings)
    yield from _shared_names(settings)
    served = {name: tool for name, tool in definition.tools.items() if is_served(settings, name)}
    for key, problem in unknown_targets(settings, served):
        yield Finding("fail", "rules", f"{key}: {problem}")
    yield from _idle_targets(definition)


def flaws_in_conditions(definition: Definition) -> list[str]:
    """The worst first, and without regard to what admins have set in Slack."""
    places = [Place(place, label) for place, (label, _) in scopes_of(definition.settings).items()]
    findings = sorted(check_conditions(definition, places), key=lambda each: each.status != "fail")
    return [each.message for each in findings]


def _idle_targets(definition: Definition) -> Iterator[Finding]:
    for entry, override in definition.settings.tools.override.items():
        tools = [] if entry in definition.tools else _matching(definition, entry)
        if any(tool.client for tool in tools):  # An action takes any arguments.
            continue
        known = {name for tool in tools for name in tool.schema.get("properties", {})}
        for target in sorted({*(override.targets or ())} - known) if tools else ():
            key = key_path("tools", "override", entry, "targets")
            problem = f"none of its tools has an argument {target}. {did_you_mean(target, known)}"
            yield Finding("warn", "rules", f"{key}: {problem}".strip())


def _matching(definition: Definition, pattern: str) -> list[Tool]:
    return [tool for name, tool in sorted(definition.tools.items()) if fnmatchcase(name, pattern)]


def _findings(
    settings: Settings, key: str, source: str, tools: list[Tool], on: Collection[str], probe: Probe
) -> Iterator[Finding]:
    """A pattern may well match tools that are off, and for those a flaw is only a warning."""
    words = {*re.findall(r"\w+", source), *(k for path in probing.paths_in(source) for k in path)}
    errors: dict[str, list[str]] = defaultdict(list)
    doubts: dict[str, list[str]] = defaultdict(list)
    dormant: list[str] = []
    samples = []
    for tool in tools:
        sample = SampleCall(tool, [*map(str, words)], is_served=is_served(settings, tool.name))
        samples.append(variables := _variables(settings, sample.arguments))
        flaws = probe(tool, variables, ())
        if tool.name not in on and any(each.name in on for each in tools):
            dormant += [tool.name] if flaws else []
            continue
        for flaw in sorted(flaws):
            (doubts if flaw.endswith(_MAY_HOLD_A_NUMBER) else errors)[flaw].append(tool.name)
        for doubt in probing.idle_comparisons(source, variables):
            doubts[doubt].append(tool.name)
        for keys, how, arguments in () if flaws else sample.with_gaps():
            if probe(tool, _variables(settings, arguments), gap := ("args", *keys)):
                value = probing.written(gap)
                advice = f"Test `{_TESTS[how].format(value)}` first."
                doubts[f"it breaks when {value} is {how}. {advice}"].append(tool.name)
    for problem, names in errors.items():
        yield Finding("fail", "rules", f"{key}, for {some_of(names, _TOOLS_NAMED)}: {problem}")
    for problem, names in doubts.items():
        yield Finding("warn", "rules", f"{key}, for {some_of(names, _TOOLS_NAMED)}: {problem}")
    if dormant and not errors:
        off = some_of(dormant, _TOOLS_NAMED)
        problem = f"it would break for {off}, if turned on. Narrow its `tool`."
        yield Finding("warn", "rules", f"{key}: {problem}")
    # Behind `has`, a misspelt name is no error. The rule just never matches.
    for path in dict.fromkeys(probing.paths_in(source)) if samples and not errors else ():
        if all(absent := [probing.missing(path, variables) for variables in samples]):
            likeliest = max(absent, key=lambda message: "Did you mean" in str(message))
            yield Finding("warn", "rules", f"{key}: {likeliest}")


def _variables(settings: Settings, arguments: Arguments) -> Variables:
    return Case(ANY_CHANNEL, arguments, "", ()).variables(NOBODY) | {
        "totals": dict.fromkeys(settings.totals, Decimal(1)),
        "thread": {"exposed": True},
        "origin": {name: name == ANYTHING or "model" for name in arguments},
    }


def _rule_flaws(
    when: str, before: Sequence[Rule], tool: Tool, variables: Variables, gap: Keys
) -> set[str]:
    """There are none if a rule before it takes every call with this gap."""
    for rule in before:
        source = rule.when or "true"
        is_tried = fnmatchcase(tool.name, rule.tool) and gap in probing.paths_in(source)
        if is_tried and probing.results_of(source, variables, gap) == {True}:
            return set()
    results = probing.results_of(when, variables, gap)
    return {each.message for each in results if isinstance(each, probing.Flaw)}


def _value_flaws(
    source: str, tool: Tool, variables: Variables, gap: Keys, *, is_sum: bool = False
) -> set[str]:
    flaws = set()
    for branch in probing.branches_of(source, variables, gap):
        if isinstance(branch, probing.Flaw):
            flaws.add(branch.message)
        elif not probing.is_open(branch, variables):
            try:
                kind = probing.kind_of(evaluate(branch, variables))
            except BrokenCondition as error:
                flaw = probing.flaw_in(branch, variables, error)
                flaws |= {flaw.message} if flaw else set()
            else:
                if is_sum and kind != "a number":
                    advice = _MAY_HOLD_A_NUMBER if kind == "text" else ""
                    flaws.add(f"`{branch}` is {kind}, not a number.{advice}")
    return flaws


def _unread_totals(settings: Settings) -> Iterator[Finding]:
    read = {name for rule in settings.all_rules.values() for name in totals_in(rule.when or "")}
    for name in sorted(settings.totals.keys() - read):
        advice = f'Give a rule when = "totals.{name} > LIMIT".'
        yield Finding(
            "warn", "rules", f"No rule reads totals.{name}, so it limits nothing. {advice}"
        )


def _shared_names(settings: Settings) -> Iterator[Finding]:
    keys: dict[str | None, list[str]] = defaultdict(list)
    for key, rule in settings.all_rules.items():
        keys[rule.name].append(key)
    for name, same in keys.items():
        if name and len(same) > 1:
            problem = f'{" and ".join(same)} share the name "{name}"'
            yield Finding("warn", "rules", f"{problem}, so the record cannot tell them apart.")
