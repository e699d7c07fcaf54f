"""The tools that work on a channel's workspace, and on a thread's own copy of it.

tools                       `shell` and `apply_changes`. Start here.
redirecting                 the file tools follow the copy
bench, config               what they all share, and its limits
commands                    one call of `shell`
sandbox, mounts, gauges     bubblewrap, what it shows, and what a command uses
changes, ignored, showing   what differs in the copy, what git ignores, and the card's diff
applying                    changes the workspace, all or nothing
copies, trees, locks        a copy on disk, reading one safely, and taking turns
"""

from collections.abc import Iterable

from sayso_tools.builtin.files import FILE_TOOL_NAMES, FILE_TOOLS
from sayso_tools.builtin.shell.bench import Workbench
from sayso_tools.builtin.shell.redirecting import following_the_copy
from sayso_tools.builtin.shell.tools import shell_tools
from sayso_tools.contract import Tool

SHELL_TOOL_NAMES = frozenset({"shell", "apply_changes"})
"""Not among FILE_TOOL_NAMES: someone's own tool may have such a name, and needs no workspace."""


def workspace_tools(bench: Workbench) -> list[Tool]:
    return [*(following_the_copy(tool, bench) for tool in FILE_TOOLS), *shell_tools(bench)]


def applies_too_soon(tool: Tool, earlier: Iterable[Tool]) -> bool:
    """A reply's cards are drawn before any of its calls has run, so the diff would lack theirs."""
    is_ours = tool.name == "apply_changes" and tool.by_name_only
    return is_ours and any(map(_may_change_the_copy, earlier))


def _may_change_the_copy(tool: Tool) -> bool:
    writes_a_file = tool.name in FILE_TOOL_NAMES and tool.risk != "read"
    return writes_a_file or tool.name == "shell" or tool.is_skill
