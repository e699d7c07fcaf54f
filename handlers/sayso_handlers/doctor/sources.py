"""Each tool source by itself, then all of them together, then the policy over them."""

from collections.abc import Iterator, Sequence

from sayso.agent.definition.definition import Definition
from sayso.facade.policy import LOOP_TOOLS
from sayso.runtime.mcp_servers import discover_tools
from sayso.settings import ConfigError, Settings, load_tools
from sayso.settings.client_actions import action_tools
from sayso.settings.toolbox import built_in_tools, load_declared_tools, overridden
from sayso_handlers.doctor.clients import check_clients
from sayso_handlers.doctor.conditions import check_conditions
from sayso_handlers.doctor.findings import Finding
from sayso_handlers.doctor.places import Place
from sayso_handlers.doctor.policy import (
    dead_ends,
    idle_patterns,
    idle_sources,
    risks,
    unnamed_tools,
)
from sayso_handlers.doctor.unattended import unapprovable
from sayso_tools.contract import Tool
from sayso_tools.python.loader import ToolSourceError, load_python_tools

Sources = dict[str, list[Tool]]


async def check_tools(
    settings: Settings, places: Sequence[Place]
) -> tuple[Definition, list[Finding]]:
    """The definition holds the tools that did load."""
    sources: Sources = {}
    findings = list(_load_local(settings, sources))
    is_complete = all(finding.status == "ok" for finding in findings)
    local = [tool for source in (built_in_tools(settings), *sources.values()) for tool in source]
    local += action_tools(settings).values()
    tools = {tool.name: overridden(settings, tool) for tool in local}
    definition = await discover_tools(Definition(settings, tools), patience=None)
    findings += _check_servers(definition, sources)
    # With a source missing, a name or pattern that matches nothing may yet be right.
    if is_complete:
        try:
            load_tools(settings, reserved=LOOP_TOOLS)
        except ConfigError as error:
            findings.append(Finding("fail", "tools", str(error)))
        findings += idle_patterns(definition)
    findings += idle_sources(definition, places, sources)
    findings += check_conditions(definition, places)
    findings += dict.fromkeys(unnamed_tools(definition))
    findings += risks(definition, places)
    findings += dead_ends(definition, places)
    findings += unapprovable(definition, places)
    findings += check_clients(definition, places)
    return definition, findings


def _load_local(settings: Settings, sources: Sources) -> Iterator[Finding]:
    for entry in settings.tools.python:
        try:
            tools = load_python_tools([entry], settings.path.parent).tools
        except ToolSourceError as error:
            yield Finding("fail", "tools", f"Fix or remove this entry of tools.python: {error}")
        else:
            yield _add(sources, entry, tools)
    try:
        if declared := load_declared_tools(settings):
            yield _add(sources, settings.path.name, declared)
    except ConfigError as error:
        yield Finding("fail", "tools", str(error))


def _check_servers(definition: Definition, sources: Sources) -> Iterator[Finding]:
    for server in definition.settings.mcp:
        if why := definition.troubles.get(server):
            yield Finding("fail", "tools", f"mcp.{server} is out of order. {why}")
        else:
            tools = [t for name, t in definition.tools.items() if name.startswith(f"{server}__")]
            yield _add(sources, f"mcp.{server}", tools)
            if definition.settings.mcp[server].auth and len(tools) == 1:
                advice = "Until then, their names in the config cannot be checked."
                problem = f"mcp.{server} will list its tools once someone has connected."
                yield Finding("skip", "tools", f"{problem} {advice}")
    for flaw in definition.flaws:
        yield Finding("warn", "tools", flaw)


def _add(sources: Sources, label: str, tools: list[Tool]) -> Finding:
    sources[label] = tools
    names = ", ".join(tool.name for tool in tools)
    return Finding("ok", "tools", f"{label}: {names or 'no tools'}")
