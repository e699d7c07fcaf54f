"""Each tool source by itself, then all of them together, then the policy over them."""

from collections.abc import Sequence

from sayso.agent.control import CONTROL_TOOLS
from sayso.agent.definition import Definition
from sayso.settings import ConfigError, Settings, load_tools
from sayso_handlers.doctor.findings import Finding
from sayso_handlers.doctor.places import Place
from sayso_handlers.doctor.policy import dead_ends, idle_patterns, idle_sources, risks
from sayso_tools.contract import Tool
from sayso_tools.files import FILE_TOOLS
from sayso_tools.loader import ToolSourceError, load_python_tools


def check_tools(settings: Settings, places: Sequence[Place]) -> tuple[Definition, list[Finding]]:
    """The definition holds the tools that did load."""
    sources: dict[str, list[Tool]] = {}
    findings = []
    for entry in settings.tools.python:
        try:
            sources[entry] = load_python_tools([entry], settings.path.parent).tools
        except ToolSourceError as error:
            problem = f"Fix or remove this entry of tools.python: {error}"
            findings.append(Finding("fail", "tools", problem))
        else:
            names = ", ".join(tool.name for tool in sources[entry])
            findings.append(Finding("ok", "tools", f"{entry}: {names}"))
    tools = {tool.name: tool for source in (FILE_TOOLS, *sources.values()) for tool in source}
    definition = Definition(settings, tools)
    # With a source missing, a name or pattern that matches nothing may yet be right.
    if all(entry in sources for entry in settings.tools.python):
        try:
            load_tools(settings, reserved=CONTROL_TOOLS)
        except ConfigError as error:
            findings.append(Finding("fail", "tools", str(error)))
        findings += idle_patterns(definition)
    findings += idle_sources(definition, places, sources)
    findings += risks(definition, places)
    findings += dead_ends(definition, places)
    return definition, findings
