"""Whether `shell` can run, wherever it is turned on."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path

from sayso.agent.definition.definition import Definition
from sayso.settings.toolbox import workbench_of
from sayso_handlers.doctor.findings import Finding
from sayso_handlers.doctor.permissions import tools_on
from sayso_handlers.doctor.places import Place
from sayso_tools.builtin.shell import SHELL_TOOL_NAMES
from sayso_tools.builtin.shell.bench import Workbench
from sayso_tools.contract import ToolError

_ADVICE = "docs/how-to/shell.md says what Docker and Ubuntu need."


async def check_sandbox(definition: Definition, places: Sequence[Place]) -> list[Finding]:
    """Nothing if no channel has the shell."""
    settings, findings, workspaces = definition.settings, [], set()
    bench = workbench_of(settings)
    for place in places:
        tools = tools_on(definition, place)
        names = {tool.name for tool in tools if tool.by_name_only} & SHELL_TOOL_NAMES
        workspace = settings.channel(place.channel).workspace
        if names and workspace is None:
            findings.append(_failure(f"{place.label}: {max(names)} needs a `workspace`."))
        elif names and workspace:
            workspaces.add(workspace.resolve())
        if names == {"shell"}:
            problem = "without apply_changes, no change leaves a thread that has used shell."
            findings.append(Finding("warn", "sandbox", f"{place.label}: {problem}"))
    found = [await asyncio.to_thread(_try, bench, each) for each in sorted(workspaces)]
    return [*findings, *dict.fromkeys(found)]


def _try(bench: Workbench, workspace: Path) -> Finding:
    copies = bench.copies
    if copies.is_relative_to(workspace):
        return _failure(f"tools.shell.copies is inside the workspace {workspace}. Move it.")
    nearest = next(folder for folder in (copies, *copies.parents) if os.access(folder, os.F_OK))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        return _failure(f"Copies cannot be kept in {copies}. Set tools.shell.copies.")
    try:
        bench.sandbox(workspace).probe()
    except ToolError as error:
        return _failure(f"{str(error).rstrip('.')}. {_ADVICE}")
    return Finding("ok", "sandbox", f"bubblewrap works, and copies are kept in {copies}")


def _failure(message: str) -> Finding:
    return Finding("fail", "sandbox", message)
