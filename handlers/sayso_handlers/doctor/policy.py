"""Policy that is valid, but probably not what was meant."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from sayso.agent.definition.definition import Definition
from sayso.facade.policy import STARTER, Approvers, Signature
from sayso.settings import Mode
from sayso.settings.errors import did_you_mean, key_path
from sayso.settings.model import SET_IN_SLACK
from sayso_handlers.doctor.findings import Finding
from sayso_handlers.doctor.permissions import Permission, possible_permissions, tools_on
from sayso_handlers.doctor.places import ANY_CHANNEL, ANY_DM, Place, scopes_of
from sayso_tools.builtin.memory import MEMORY_TOOLS
from sayso_tools.builtin.schedules import SCHEDULE_TOOLS
from sayso_tools.contract import Tool

_NAME_IT = "An action is off until a `tools` table has its exact name."
_OPEN_TO_ALL = {ANY_DM: "a DM", ANY_CHANNEL: "a channel of their own"}
# These reach nothing beyond the place that they are used in, and lend nobody more authority.
_CONFINED = {tool.name for tool in (*MEMORY_TOOLS, *SCHEDULE_TOOLS)}


def idle_patterns(definition: Definition) -> Iterator[Finding]:
    """Loading the config has checked exact names, except those of served tools and of actions."""
    settings = definition.settings
    entries = {key_path("ceiling", entry): entry for entry in settings.ceiling}
    entries |= {key_path("tools", "override", entry): entry for entry in settings.tools.override}
    entries |= {key_path("totals", name): total.tool for name, total in settings.totals.items()}
    for key, scope in scopes_of(settings).values():
        entries |= {f"{key}.{key_path('tools', entry)}": entry for entry in scope.tools}
        entries |= {f"{key}.{key_path('rules', n)}": r.tool for n, r in enumerate(scope.rules)}
    for key, entry in entries.items():
        is_pattern = any(wildcard in entry for wildcard in "*?[")
        server, separator, _ = entry.partition("__")
        is_served = bool(separator) and server in {*settings.mcp, *settings.clients}
        # What a broken server offers is unknown.
        if any(fnmatchcase(broken, server) for broken in definition.troubles):
            continue
        if (is_pattern or is_served) and not any(fnmatchcase(n, entry) for n in definition.tools):
            guess = "" if is_pattern else did_you_mean(entry, definition.tools)
            advice = _NAME_IT if settings.client_of(entry) else "`sayso tools` lists their names."
            yield _warning(f"{key} matches no tool. {guess or advice}")


def unnamed_tools(definition: Definition) -> Iterator[Finding]:
    """Tools that a pattern seems to turn on, and does not."""
    tables = {key: scope.tools for key, scope in definition.settings.scopes.items()}
    for name, tool in definition.tools.items():
        if not tool.by_name_only or any(name in table for table in tables.values()):
            continue
        advice = f'No pattern turns {name} on. To use it, write {name} = "auto".'
        for key, table in tables.items():
            for entry, mode in table.items():
                if mode is not Mode.OFF and fnmatchcase(name, entry):
                    if any(fnmatchcase(other, entry) for other in definition.tools.keys() - {name}):
                        yield Finding("ok", "policy", advice)
                    else:
                        yield _warning(f"{key}.{key_path('tools', entry)} does nothing. {advice}")


def idle_sources(
    definition: Definition, places: Sequence[Place], sources: Mapping[str, list[Tool]]
) -> Iterator[Finding]:
    enabled = {tool.name for place in places for tool in tools_on(definition, place)}
    advice = 'Name one under [defaults] or a channel, as in tools = { NAME = "auto" }.'
    for source, tools in sources.items():
        if enabled.isdisjoint(tool.name for tool in tools):
            yield _warning(f"No tool of {source} is enabled anywhere. {advice}")
    if not (enabled or sources or definition.troubles):
        yield _warning(f"No tool is enabled anywhere, so the agent can only talk. {advice}")


def risks(definition: Definition, places: Sequence[Place]) -> Iterator[Finding]:
    yield from dict.fromkeys(
        _unguarded(each, place)
        for place in places
        for each in possible_permissions(definition, place)
        if each.tool.risk == "destructive" and each.effect == "runs"
    )
    for place in places:
        if words := _OPEN_TO_ALL.get(place.channel):
            yield from _open_to_all(possible_permissions(definition, place), words)


def dead_ends(definition: Definition, places: Sequence[Place]) -> Iterator[Finding]:
    """With no approvers, only whoever started a run decides, and some terms rule them out."""
    for place in places:
        asking = (each for each in possible_permissions(definition, place) if each.needs_approvers)
        if stuck := _names(each for each in asking if _is_stuck(each.terms.approvers)):
            problem = f"{place.label}: nobody can approve {stuck}. Name `approvers` there"
            yield Finding("fail", "approvers", f"{problem}, or drop `quorum` and `self_approval`.")


def _is_stuck(approvers: Approvers) -> bool:
    alone = [panel for panel in approvers.panels if panel.members == (STARTER,)]
    return any(panel.quorum > 1 or STARTER in approvers.barred for panel in alone)


def _unguarded(permission: Permission, place: Place) -> Finding:
    name, source, cause = permission.tool.name, permission.terms.setting.source, permission.origin
    advice = f'Set {name} = "ask" there.'
    if source == permission.rule:
        advice = 'Set mode = "ask" in that rule.'
    elif source == SET_IN_SLACK:
        cause, advice = "a change made in Slack", f"Type `/sayso tool {name} ask` in {place.label}."
    return _warning(f"{name} is destructive, and {cause} lets it run without approval. {advice}")


def _open_to_all(possible: Iterable[Permission], words: str) -> Iterator[Finding]:
    """Anyone can DM the bot, or make a channel and invite it, unless `users` keeps them out."""
    permissions = [
        each for each in possible if each.is_for_anyone and each.tool.name not in _CONFINED
    ]
    running = [each for each in permissions if each.effect == "runs"]
    if reads := _names(each for each in running if each.tool.risk == "read"):
        yield Finding("ok", "policy", f"In {words}, anyone can read with {reads}")
    advice = "Enable such tools only in the channels that need them"
    if changes := _names(each for each in running if each.tool.risk != "read"):
        yield _warning(f"In {words}, anyone can run {changes} without approval. {advice}.")
    if asking := _names(
        each
        for each in permissions
        if each.effect == "asks" and each.terms.approvers.are_satisfied_by([Signature(STARTER)])
    ):
        yield _warning(
            f"In {words}, anyone can approve their own call of {asking}. "
            f"{advice}, or name `approvers`."
        )


def _names(permissions: Iterable[Permission]) -> str:
    names = (
        f"{each.tool.name} under {each.rule}" if each.rule else each.tool.name
        for each in permissions
    )
    return ", ".join(names)


def _warning(message: str) -> Finding:
    return Finding("warn", "policy", message)
