"""Load the tools, and check that the config's use of them is sound."""

import inspect
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from sayso.redaction import Redactor
from sayso.settings.client_actions import action_tools
from sayso.settings.errors import did_you_mean, key_path
from sayso.settings.model import Settings
from sayso.settings.schema import Scope, Signing
from sayso.settings.values import Mode
from sayso_tools.builtin.chat import CHAT_TOOLS
from sayso_tools.builtin.data import DATA_TOOLS
from sayso_tools.builtin.files import FILE_TOOL_NAMES
from sayso_tools.builtin.for_each import FOR_EACH
from sayso_tools.builtin.memory import MEMORY_TOOLS
from sayso_tools.builtin.past_actions import PAST_ACTIONS
from sayso_tools.builtin.posting import POSTING_TOOLS
from sayso_tools.builtin.schedules import SCHEDULE_TOOLS
from sayso_tools.builtin.shell import SHELL_TOOL_NAMES, workspace_tools
from sayso_tools.builtin.shell.bench import Workbench
from sayso_tools.builtin.waiting import WAIT
from sayso_tools.builtin.web import web_tools
from sayso_tools.contract import Tool
from sayso_tools.declared import declared_tools
from sayso_tools.declared.signature import Mistake
from sayso_tools.python.loader import LoadedTools, ToolSourceError, load_function, load_python_tools
from sayso_tools.support.fingerprints import digest

_APPROVER_FACTS = {"requester", "channel", "tool", "arguments"}


def load_tools(settings: Settings, reserved: Collection[str]) -> dict[str, Tool]:
    """All but those of MCP servers, by name. `reserved` are the names of the loop's own."""
    return fit_tools(settings, load_sources(settings, reserved), reserved)


def load_sources(settings: Settings, reserved: Collection[str]) -> LoadedTools:
    """The tools as their sources define them, whatever the policy."""
    try:
        loaded = load_python_tools(settings.tools.python, settings.path.parent)
    except ToolSourceError as error:
        raise settings.error("tools.python", str(error)) from None
    newer = {tool.name: tool for tool in built_in_tools(settings) if tool.by_name_only}
    tools = {tool.name: tool for tool in built_in_tools(settings) if tool.name not in newer}
    built_in = {*tools, *reserved, "web_search"}
    for key, source in [("tools.python", loaded.tools), ("tools", load_declared_tools(settings))]:
        for tool in source:
            if problem := _problem_with(tool, settings, built_in, tools):
                raise settings.error(key, problem)
            tools[tool.name] = _with_its_owner(settings, tool)
    return replace(loaded, tools=[*(newer | tools).values()])


def fit_tools(
    settings: Settings, loaded: LoadedTools, reserved: Collection[str]
) -> dict[str, Tool]:
    """Check the policy against the tools, and apply its overrides. Their code is not read again."""
    tools = {tool.name: tool for tool in loaded.tools} | action_tools(settings)
    _check_tool_tables(settings, tools, reserved)
    _check_names(settings, tools)
    for key, problem in unknown_targets(settings, tools):
        raise settings.error(key, problem)
    _check_workspaces(settings, [*loaded.paths, *approver_files(settings)])
    return {name: overridden(settings, tool) for name, tool in tools.items()}


def workbench_of(settings: Settings) -> Workbench:
    database = settings.env.database_file
    private = [settings.path, *([database.parent] if database else [])]
    return Workbench(settings.tools.shell, settings.path.parent, private)


def built_in_tools(settings: Settings) -> list[Tool]:
    return [
        *workspace_tools(workbench_of(settings)),
        *CHAT_TOOLS,
        *POSTING_TOOLS,
        *DATA_TOOLS,
        *SCHEDULE_TOOLS,
        *MEMORY_TOOLS,
        *web_tools(settings.tools.fetch),
        PAST_ACTIONS,
        WAIT,
        FOR_EACH,
    ]


def load_declared_tools(settings: Settings) -> list[Tool]:
    try:
        return declared_tools(settings.tools.http, settings.tools.command, settings.path.parent)
    except Mistake as mistake:
        raise settings.error(f"tools.{mistake.key}", mistake.problem) from None


def overridden(settings: Settings, tool: Tool) -> Tool:
    """Under [tools.override], where an exact name beats a pattern and a longer one a shorter."""
    overrides, original = settings.tools.override, tool
    matches = [entry for entry in overrides if fnmatchcase(tool.name, entry)]
    for entry in sorted(matches, key=lambda entry: (entry == original.name, len(entry))):
        tool = replace(tool, **overrides[entry].model_dump(exclude_none=True))
    if (tool.risk, tool.idempotent) == (original.risk, original.idempotent):
        return tool
    return replace(tool, fingerprint=digest(tool.fingerprint, tool.risk, tool.idempotent))


def _with_its_owner(settings: Settings, tool: Tool) -> Tool:
    """A card for one account must not stand for another."""
    if tool.connection is None:
        return tool
    table = settings.sign_ins[tool.connection]
    fingerprint = digest(tool.fingerprint, tool.connection, table.auth)
    return replace(tool, is_personal=table.is_personal, fingerprint=fingerprint)


def _problem_with(
    tool: Tool, settings: Settings, built_in: Collection[str], taken: Collection[str]
) -> str | None:
    if tool.name in built_in:
        return f"{tool.name} is the name of a built-in tool. Rename yours."
    if tool.name in taken:
        return f"two tools are named {tool.name}. Rename one."
    if is_served(settings, tool.name):
        return f"{tool.name} starts like the tools of an MCP server. Rename it."
    if client := settings.client_of(tool.name):
        return f"{tool.name} starts like the actions of the client {client}. Rename it."
    if tool.connection is not None and (name := str(tool.connection)) not in settings.sign_ins:
        advice = did_you_mean(name, settings.sign_ins, f"Define it under [connections.{name}].")
        return f"{tool.name} names the connection {name}, and there is none. {advice}"
    if Redactor(settings.secret_values).value(tool.schema) != tool.schema:
        return f"a default of {tool.name} holds a secret. Keep it out of the parameters."
    return None


def is_served(settings: Settings, name: str) -> bool:
    return any(name.startswith(f"{server}__") for server in settings.mcp)


def _is_unknown(settings: Settings, name: str, names: Collection[str]) -> bool:
    """What a server offers is not known yet, so the doctor checks those names."""
    is_pattern = any(wildcard in name for wildcard in "*?[")
    return not (
        name in names or is_pattern or is_served(settings, name) or settings.client_of(name)
    )


def load_approver_functions(settings: Settings) -> dict[str, Callable[..., Any]]:
    """Each `approvers_from`, by its text."""
    tables: dict[str, Signing] = {key_path("ceiling", k): v for k, v in settings.ceiling.items()}
    tables |= settings.scopes
    tables |= settings.all_rules
    functions = {}
    for key, table in tables.items():
        if reference := table.approvers_from:
            try:
                functions[reference] = load_function(reference, settings.path.parent)
            except ToolSourceError as error:
                raise settings.error(f"{key}.approvers_from", str(error)) from None
            if extra := set(inspect.signature(functions[reference]).parameters) - _APPROVER_FACTS:
                problem = f"it takes {min(extra)}. Use any of {', '.join(sorted(_APPROVER_FACTS))}."
                raise settings.error(f"{key}.approvers_from", problem)
    return functions


def approver_files(settings: Settings) -> list[Path]:
    return [Path(inspect.getfile(each)) for each in load_approver_functions(settings).values()]


def _check_names(settings: Settings, names: Collection[str]) -> None:
    """A misspelt rule, total, ceiling or override would guard nothing."""
    named = {key_path("ceiling", name): name for name in settings.ceiling}
    named |= {key_path("tools", "override", name): name for name in settings.tools.override}
    named |= {key: rule.tool for key, rule in settings.all_rules.items()}
    named |= {key_path("totals", name): total.tool for name, total in settings.totals.items()}
    for key, table in [("agent", settings.agent), *(each[:2] for each in _scopes(settings))]:
        calling = {n: each.tool for n, each in enumerate(table.keywords) if each.tool}
        for number, tool in calling.items():
            named[its := f"{key}.{key_path('keywords', number)}"] = tool
            if client := settings.client_of(tool):
                raise settings.error(its, f"only the client {client} can ask for {tool}.")
    for key, name in named.items():
        if _is_unknown(settings, name, names):
            raise settings.error(key, f"there is no tool {name}. {did_you_mean(name, names)}")


def unknown_targets(settings: Settings, tools: Mapping[str, Tool]) -> Iterator[tuple[str, str]]:
    """Each key and its problem. Under a pattern, a target that one tool lacks is no mistake."""
    for name, override in settings.tools.override.items():
        known = tools[name].schema.get("properties", {}) if name in tools else None
        known = None if settings.client_of(name) else known  # An action takes any arguments.
        for target in override.targets or ():
            if known is not None and target not in known:
                advice = did_you_mean(target, known, f"It has {', '.join(known) or 'none'}.")
                key = key_path("tools", "override", name, "targets")
                yield key, f"{name} has no argument {target}. {advice}"


def _scopes(settings: Settings) -> Iterator[tuple[str, Scope, Path | None]]:
    """Each scope's key, the scope, and the workspace that applies in it."""
    default = settings.defaults.workspace or settings.tools.workspace
    yield "defaults", settings.defaults, default
    yield "dms", settings.dms, settings.dms.workspace or default
    for key, scope in settings.channels.items():
        yield key_path("channels", key), scope, settings.channel(key).workspace


def _check_tool_tables(
    settings: Settings, names: Mapping[str, Tool], reserved: Collection[str]
) -> None:
    for scope_key, scope, workspace in _scopes(settings):
        for name, mode in scope.tools.items():
            key = f"{scope_key}.{key_path('tools', name)}"
            if name in reserved:
                raise settings.error(key, "the agent always has this tool. Remove the entry.")
            if _is_unknown(settings, name, names):
                advice = did_you_mean(name, names, f"The tools are {', '.join(sorted(names))}.")
                raise settings.error(key, f"there is no such tool. {advice}")
            needs_one = name in FILE_TOOL_NAMES or (
                name in SHELL_TOOL_NAMES and names[name].by_name_only
            )
            if needs_one and mode is not Mode.OFF and workspace is None:
                advice = f'Set workspace = "FOLDER" under [tools] or [{scope_key}].'
                raise settings.error(key, f"this tool needs a workspace. {advice}")


def _check_workspaces(settings: Settings, tool_paths: list[Path]) -> None:
    """The model must not read our secrets, nor rewrite its own rules, records or code."""
    guarded = [
        ("the config", settings.path),
        (".env", settings.path.parent / ".env"),
        ("the database", settings.env.database_file),
        *((f"tool code ({path.name})", path) for path in tool_paths),
    ]
    workspaces = {"tools": settings.tools.workspace}
    workspaces |= {key: scope.workspace for key, scope, _ in _scopes(settings)}
    for scope_key, workspace in workspaces.items():
        if workspace is None:
            continue
        key = f"{scope_key}.workspace"
        if not workspace.is_dir():
            raise settings.error(key, f"{workspace} is not a folder. Create it, or fix the path.")
        advice = "Give the workspace a folder of its own."
        for what, path in guarded:
            if path and _contains(workspace, path):
                raise settings.error(key, f"{workspace} contains {what}. {advice}")
        for path in tool_paths:
            if _contains(path, workspace):
                raise settings.error(key, f"{workspace} is inside the tool folder {path}. {advice}")


def _contains(folder: Path, path: Path) -> bool:
    """Whether `path`, or the link that stands there, is in `folder` under any spelling."""
    real = Path(os.path.realpath(path))
    holder = Path(os.path.realpath(path.parent))
    places = {real, *real.parents, holder, *holder.parents}
    return any(place.exists() and place.samefile(folder) for place in places)
