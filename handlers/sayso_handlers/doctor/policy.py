"""Policy that is valid, but probably not what was meant."""

from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase

from sayso.agent.definition import Definition
from sayso.settings import ChannelSettings
from sayso.settings.errors import key_path
from sayso_handlers.doctor.findings import Finding
from sayso_handlers.doctor.grants import Grant, grants_in
from sayso_handlers.doctor.places import ANY_CHANNEL, ANY_DM, scopes_of
from sayso_tools.contract import Tool

_OPEN_TO_ALL = {ANY_DM: "a DM", ANY_CHANNEL: "a channel of their own"}


def idle_patterns(definition: Definition) -> Iterator[Finding]:
    for key, scope in scopes_of(definition.settings).values():
        for entry in scope.tools:
            is_pattern = any(wildcard in entry for wildcard in "*?[")
            if is_pattern and not any(fnmatchcase(name, entry) for name in definition.tools):
                place = f"{key}.{key_path('tools', entry)}"
                yield _warning(f"{place} matches no tool. `sayso tools` lists their names.")


def idle_sources(definition: Definition, sources: Mapping[str, list[Tool]]) -> Iterator[Finding]:
    enabled = {grant.name for grant in _everywhere(definition) if grant.effect != "off"}
    advice = 'Name one under [defaults] or a channel, as in tools = { NAME = "auto" }.'
    for source, tools in sources.items():
        if enabled.isdisjoint(tool.name for tool in tools):
            yield _warning(f"No tool of {source} is enabled anywhere. {advice}")
    if not enabled and not sources:
        yield _warning(f"No tool is enabled anywhere, so the agent can only talk. {advice}")


def risks(definition: Definition) -> Iterator[Finding]:
    for grant in _everywhere(definition):
        if grant.risk == "destructive" and grant.effect == "runs":
            yield _warning(
                f"{grant.name} is destructive, and {grant.origin} lets it run without approval. "
                f'Set {grant.name} = "ask" there.'
            )
    for place, words in _OPEN_TO_ALL.items():
        yield from _open_to_all(definition, place, words)


def dead_ends(definition: Definition) -> Iterator[Finding]:
    """With no approvers, only whoever started a run decides, and some terms rule them out."""
    for place, (key, _) in scopes_of(definition.settings).items():
        here = definition.settings.channel(place)
        asking = _names(grant for grant in grants_in(definition, place) if grant.effect == "asks")
        if asking and not here.approvers and not _starter_suffices(here):
            problem = f"{key}: nobody can approve {asking}. Name `approvers` there"
            yield Finding("fail", "approvers", f"{problem}, or drop `quorum` and `self_approval`.")


def _starter_suffices(here: ChannelSettings) -> bool:
    return not here.approvers and here.self_approval and here.quorum == 1


def _open_to_all(definition: Definition, place: str, words: str) -> Iterator[Finding]:
    """Anyone can DM the bot, or make a channel and invite it."""
    grants, here = grants_in(definition, place), definition.settings.channel(place)
    running = [grant for grant in grants if grant.effect == "runs"]
    if reads := _names(grant for grant in running if grant.risk == "read"):
        yield Finding("ok", "policy", f"In {words}, anyone can read with {reads}")
    advice = "Enable such tools only in the channels that need them"
    if changes := _names(grant for grant in running if grant.risk != "read"):
        yield _warning(f"In {words}, anyone can run {changes} without approval. {advice}.")
    asking = _names(grant for grant in grants if grant.effect == "asks")
    if asking and _starter_suffices(here):
        yield _warning(
            f"In {words}, anyone can approve their own call of {asking}. "
            f"{advice}, or name `approvers`."
        )


def _everywhere(definition: Definition) -> list[Grant]:
    places = scopes_of(definition.settings)
    return list(dict.fromkeys(grant for place in places for grant in grants_in(definition, place)))


def _names(grants: Iterable[Grant]) -> str:
    return ", ".join(grant.name for grant in grants)


def _warning(message: str) -> Finding:
    return Finding("warn", "policy", message)
